"""WhatsApp, through Meta's Cloud API or an Evolution API server."""

from channels_whatsapp.channel import WhatsApp
from channels_whatsapp.evolution import Evolution
from channels_whatsapp.markup import to_whatsapp
from channels_whatsapp.outbound import Template

__all__ = ["Evolution", "Template", "WhatsApp", "to_whatsapp"]
