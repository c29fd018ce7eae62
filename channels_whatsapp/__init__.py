"""WhatsApp, through Meta's Cloud API or an Evolution API server."""

from channels_core.catalog import Template, TemplateLink
from channels_whatsapp.channel import WhatsApp
from channels_whatsapp.evolution import Evolution
from channels_whatsapp.markup import to_whatsapp

__all__ = ["Evolution", "Template", "TemplateLink", "WhatsApp", "to_whatsapp"]
