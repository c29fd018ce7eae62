"""WhatsApp, through Meta's Cloud API."""

from channels_whatsapp.channel import WhatsApp
from channels_whatsapp.markup import to_whatsapp
from channels_whatsapp.outbound import Template

__all__ = ["Template", "WhatsApp", "to_whatsapp"]
