"""The playground: the user's bot on simulated phones, in a local page."""
