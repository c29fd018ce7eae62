"""Messenger and Instagram, through Meta's Send API."""

from channels_meta.instagram import Instagram
from channels_meta.messenger import Messenger

__all__ = ["Instagram", "Messenger"]
