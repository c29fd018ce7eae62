"""What happens between a message arriving and its answer going out."""
