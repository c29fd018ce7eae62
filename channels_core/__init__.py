"""Put an AI agent on WhatsApp and Telegram."""
