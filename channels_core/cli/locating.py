"""Where the user's bot is, found without running its code."""

import re
import sys
from importlib.util import find_spec
from pathlib import Path

from channels_core.errors import ConfigError


def locate(target: str) -> tuple[str, str]:
    """The module and the name. `shop/app.py` and `shop.app` both mean `shop.app:bot`."""
    path, _, name = target.partition(":")
    module = ".".join(Path(path.removesuffix(".py")).parts)
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", module):
        raise ConfigError(f"Name the bot as module:name, such as app:bot, not {target!r}.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    # Looking for a module inside a package would run the package.
    if not find_spec(top := module.partition(".")[0]):
        raise ConfigError(
            f"There is no module {top} in this folder. Name the bot as module:name, or start one "
            "with `agent-channels init`."
        )
    return module, name or "bot"
