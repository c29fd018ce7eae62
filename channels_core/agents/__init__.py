"""Agents. Each is a function of a Turn: our model loop, an adapter, or the app's own."""

import lazy_loader

# The names are listed in __init__.pyi, and imported on first use: pydantic-ai takes a second.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
