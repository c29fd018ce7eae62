"""Components as HTML, PNG pages and PDF."""

from renderers.chromium import find_chromium
from renderers.images import Images
from renderers.theme import Theme

__all__ = ["Images", "Theme", "find_chromium"]
