"""Slack, through the Events API and the Web API."""

from channels_slack.account import manifest
from channels_slack.channel import Slack

__all__ = ["Slack", "manifest"]
