"""What the app's own code can do with a running bot."""
