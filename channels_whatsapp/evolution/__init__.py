"""WhatsApp, through a self-hosted Evolution API v2 server in its Baileys mode."""

from channels_whatsapp.evolution.channel import Evolution

__all__ = ["Evolution"]
