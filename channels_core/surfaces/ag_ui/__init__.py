"""AG-UI 1.0, on its SDK."""
