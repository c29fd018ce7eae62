"""The apps under measurement. Each runs in its own process, set up by its environment."""
