"""Voice notes, transcribed on this machine by Whisper.

Needs ffmpeg, and `pip install transformers torch`. The model is downloaded on first use.
"""

import os
from functools import cache
from threading import Lock

from channels_core import Attachment, Bot
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp

bot = Bot("anthropic:claude-sonnet-5-5", channels=[Telegram(), WhatsApp()])
one_at_a_time = Lock()


@cache
def whisper():
    from transformers import pipeline

    model = os.environ.get("WHISPER_MODEL", "openai/whisper-small")
    return pipeline("automatic-speech-recognition", model)


@bot.transcriber
def transcribe(voice: Attachment) -> str:
    """A sync hook runs in a thread, so other chats go on meanwhile."""
    with one_at_a_time:
        # Timestamps let Whisper go past its first 30 seconds.
        return whisper()(voice.data, return_timestamps=True)["text"]
