"""What a reply is made of. A channel that lacks a form shows the next simpler one."""

from collections.abc import Sequence
from dataclasses import dataclass

from channels_core.messages import File, Option
from channels_core.text import Document


@dataclass(frozen=True, slots=True)
class Buttons:
    """A message with options to choose from. A `text` that is a string is read as mrkdwn.

    The options are buttons where they fit, else a list, else numbered lines.
    """

    text: str | Document
    options: Sequence[Option]
    hint: str = ""
    """Said in place of the numbered lines, where the choice has to be typed."""

    def __post_init__(self) -> None:
        if not all(isinstance(each, Option) for each in self.options):
            raise TypeError('Each choice is an Option, as in Buttons("Coming?", [Option("Yes")]).')


@dataclass(frozen=True, slots=True)
class Menu(Buttons):
    """A message whose options are shown as a list, even where buttons would fit."""


@dataclass(frozen=True, slots=True)
class LinkButton:
    """A message with a button that opens `url`. Where there are no buttons, it has a link."""

    text: str | Document
    label: str
    url: str


ReplyForm = Document | File | Buttons | LinkButton
