"""SMS, MMS and WhatsApp, through Twilio."""

from channels_twilio.channel import Twilio
from channels_twilio.sms import segments

__all__ = ["Twilio", "segments"]
