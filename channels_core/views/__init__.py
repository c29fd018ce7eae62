"""Markdown, mrkdwn and the builtins as HTML: the one place where they become it."""

from channels_core.views.html import Views
from channels_core.views.web import PALETTE, component_html, stylesheet, text_html

__all__ = ["PALETTE", "Views", "component_html", "stylesheet", "text_html"]
