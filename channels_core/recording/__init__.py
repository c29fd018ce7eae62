"""Keeping real webhooks as fixtures, with the people in them disguised."""

from channels_core.recording.recorder import Recorder

__all__ = ["Recorder"]
