"""How both ways to WhatsApp write a phone number."""
