"""The HTTP routes."""

import lazy_loader

# The names are listed in __init__.pyi. A bot with only webhooks imports none of them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
