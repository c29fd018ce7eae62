"""MCP, on its SDK."""
