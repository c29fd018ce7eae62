from channels_core.testing.contract import ChannelContract
from channels_telegram import Telegram
from channels_whatsapp import Evolution, WhatsApp


class TestTelegram(ChannelContract):
    def make_channel(self):
        return Telegram()


class TestWhatsApp(ChannelContract):
    def make_channel(self):
        return WhatsApp(name="shop")


class TestEvolution(ChannelContract):
    def make_channel(self):
        return Evolution()
