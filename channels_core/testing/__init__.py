"""Testing a bot with no account and no network: simulators, a scripted model, replay."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
