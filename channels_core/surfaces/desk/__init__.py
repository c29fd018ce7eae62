"""The desk: the page on which staff answer people, and the routes behind it."""
