"""The channels that the environment names, for a bot that can run on any of them."""

import os
from dataclasses import replace
from importlib.metadata import entry_points

CHANNELS = [
    entry_points(group="agent_channels.channels")[name].load()(pace=False)
    for name in os.environ["CHANNELS"].split()
]
for channel in CHANNELS:
    channel.limits = replace(channel.limits, segments=None)  # A cut would count as a loss.
