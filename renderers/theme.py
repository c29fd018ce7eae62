"""The colours and the font of pictures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from channels_core.catalog.builtins.chart import COLOR
from channels_core.errors import ConfigError
from channels_core.views import PALETTE


@dataclass(frozen=True, slots=True, kw_only=True)
class Theme:
    """The colours and the font in which `Images` draws.

    Each colour is `#rgb` or `#rrggbb`, and rules and tints are mixed from `text` and `background`.
    `font` names one family. Raises ConfigError for anything else.
    """

    accent: str = PALETTE[0]
    background: str = "#ffffff"
    text: str = "#16202c"
    palette: Sequence[str] = PALETTE[1:]
    """For a chart's series after the first, which takes the accent."""
    font: str = "Inter"

    def __post_init__(self) -> None:
        for color in (self.background, self.text, *self.series):
            if not re.fullmatch(COLOR, color):
                raise ConfigError(f"A theme's colour looks like #0072b2, not {color!r}.")
        if not re.fullmatch(r"[\w .-]+", self.font):
            raise ConfigError(f"A theme's font is the name of one family, not {self.font!r}.")

    @property
    def series(self) -> tuple[str, ...]:
        """The colours of a chart's series, in order: the accent, and then the palette."""
        return (self.accent, *self.palette)
