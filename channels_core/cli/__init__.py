"""The agent-channels command."""
