"""What a running bot does. Start at `work.py`, which has a message's whole way."""
