"""A message whose wording the platform has approved, with the values that fill it."""

import mimetypes
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from channels_core.catalog.forms import Buttons, ReplyForm
from channels_core.errors import BadRequest
from channels_core.messages import OURS, File, Option
from channels_core.text import Paragraph, Span, escape, parse_mrkdwn, sendable

Values = Sequence[str] | Mapping[str, str]

_BLANK = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_SPACE = re.compile("[ \t-\r\x85\u2028\u2029]+")
_BODY, _TITLE, _BUTTONS, _PAYLOAD, _URL = 1024, 60, 10, 256, 2000
_HEADERS = {
    "image/jpeg": ("image", 5),
    "image/png": ("image", 5),
    "video/mp4": ("video", 16),
    "application/pdf": ("document", 100),
}
"""The kind of header that each media type makes, and its most megabytes."""


@dataclass(frozen=True, slots=True)
class TemplateLink:
    """A template's link button. `url` is as it was approved, and `value` fills its "{{1}}"."""

    label: str
    url: str
    value: str = ""

    def __post_init__(self) -> None:
        value = "" if self.value is None else str(self.value)
        if bool(value) != bool(_BLANK.search(self.url)):
            raise ValueError(
                f"The link {self.label!r} needs a value exactly if its url has {{{{1}}}}."
            )
        # A percent sign is kept where it already begins an escape.
        value = re.sub("%(?![0-9A-Fa-f]{2})", "%25", quote(sendable(value), safe="/?&=#%:@+,;"))
        object.__setattr__(self, "value", value)
        if not self.address.startswith(("https://", "http://")) or len(self.address) > _URL:
            raise ValueError(
                f"The link {self.label!r} needs a web address, of {_URL} characters at most."
            )

    @property
    def address(self) -> str:
        """The address that the button opens, which is `url` with its blank filled."""
        return _BLANK.sub(lambda _: self.value, self.url)


@dataclass(frozen=True, slots=True)
class Template:
    """An approved message template, which reaches a person whenever they last wrote.

    `parameters` fill its body, by position or by name. `buttons` are its own, in its order. Raises
    ValueError for what WhatsApp would refuse, except white space in a value, which is mended.
    """

    name: str
    language: str
    parameters: Values = ()
    _: KW_ONLY
    buttons: Sequence[TemplateLink | Option] = ()
    header: File | str | None = None
    """The picture, video or PDF of a media header, or its public address."""
    title: Values = ()
    """The one value of a text header."""
    text: str = ""
    """The approved body, with its blanks: for the history, and for channels with no templates."""
    marketing: bool = False
    """Whether its category is marketing, which a person can turn off by itself."""

    def __post_init__(self) -> None:
        put = partial(object.__setattr__, self)
        put("language", str(self.language).replace("-", "_"))
        try:
            put("parameters", _values(self.parameters, "parameters"))
            put("title", _values(self.title, "title"))
            put("buttons", tuple(self.buttons))
            self._check()
        except ValueError as error:
            raise ValueError(f"The template {self.name!r} can't be sent. {error}") from None

    @property
    def header_kind(self) -> str | None:
        """The kind of the media header: "image", "video" or "document". None if it has none."""
        return _HEADERS[_media_type(self.header)][0] if self.header else None

    @property
    def options(self) -> tuple[Option, ...]:
        """Those of the buttons that are quick replies."""
        return tuple(each for each in self.buttons if isinstance(each, Option))

    @property
    def wording(self) -> str:
        """The body as the person reads it, which is `text` with its blanks filled."""
        values = _by_blank(self.parameters)
        return _BLANK.sub(lambda blank: values[blank[1]], self.text)

    @property
    def note(self) -> str:
        """What a model is told of the template, besides its `wording`."""
        values = _by_blank(() if self.text else self.parameters)
        facts = [f"title: {each}" for each in _by_blank(self.title).values()]
        facts += [f"{name}: {value}" for name, value in values.items()]
        facts += [f"with its {self.header_kind}"] if self.header else []
        facts += [f"button: {each.label}" for each in self.buttons]
        return f"[{'; '.join([f'Sent the template {self.name}', *facts])}]"

    def as_message(self) -> list[ReplyForm]:
        """Return the template as ordinary messages, for a channel that has no templates.

        Raises BadRequest if it has no `text`.
        """
        if not self.text:
            raise BadRequest(
                f"This conversation's channel has no templates. Give the template {self.name!r} "
                "its wording as text=, and it is sent as an ordinary message."
            )
        values = _by_blank(self.parameters)
        body = parse_mrkdwn(_BLANK.sub(lambda blank: escape(values[blank[1]]), self.text))
        links = [Span(e.label, url=e.address) for e in self.buttons if isinstance(e, TemplateLink)]
        if isinstance(self.header, str):
            links.insert(0, Span(self.header, url=self.header))
        body += tuple(Paragraph((each,)) for each in links)
        files = [self.header] if isinstance(self.header, File) else []
        return [*files, Buttons(body, self.options) if self.options else body]

    def _check(self) -> None:
        if not re.fullmatch(r"[a-z0-9_]{1,512}", str(self.name)):
            raise ValueError("A name has only small letters, digits and underscores.")
        if not re.fullmatch(r"[a-z]{2,3}(_[A-Za-z0-9]{2,4})?", self.language):
            raise ValueError('Its language is a code such as "en" or "pt_BR".')
        values, blanks = _by_blank(self.parameters), set(_BLANK.findall(self.text))
        if self.text and blanks != set(values):
            raise ValueError(
                f"Its text has the blanks {sorted(blanks)}, but its values are {sorted(values)}."
            )
        if (size := len(self.wording or "".join(values.values()))) > _BODY:
            raise ValueError(f"Its body comes to {size} characters, and the most is {_BODY}.")
        if [len(each) <= _TITLE for each in _by_blank(self.title).values()] not in ([], [True]):
            raise ValueError(f"A title has one value, of at most {_TITLE} characters.")
        if self.header is not None:
            if self.title:
                raise ValueError("It has either a header or a title.")
            _check_header(self.header)
        _check_buttons(self.buttons)


def _values(given: Any, argument: str) -> Values:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise ValueError(f"`{argument}` is a list or a dict, not {type(given).__name__}.")
    values = {name: _value(name, value) for name, value in _by_blank(given).items()}
    if set(values) == set(positions := [str(n) for n in range(1, len(values) + 1)]):
        return tuple(values[each] for each in positions)
    if bad := [name for name in values if not re.fullmatch(r"[a-z_][a-z0-9_]*", name)]:
        raise ValueError(f"{bad[0]!r} is no name for a value: use small letters and underscores.")
    return values


def _by_blank(values: Iterable[Any]) -> dict[str, Any]:
    pairs = values.items() if isinstance(values, Mapping) else enumerate(values, 1)
    return {str(name): value for name, value in pairs}


def _value(name: str, given: object) -> str:
    """WhatsApp refuses a line break, a tab, and more than four spaces in a row."""
    text = "" if given is None else sendable(str(given)).strip()
    if not text:
        raise ValueError(f"The value for {{{{{name}}}}} is empty.")
    return _SPACE.sub(lambda gap: gap[0] if gap[0] in " " * 4 else " ", text)


def _media_type(header: File | str) -> str:
    if isinstance(header, File):
        return header.media_type.partition(";")[0]
    return mimetypes.guess_type(urlsplit(header).path)[0] or ""


def _check_header(header: object) -> None:
    if not (isinstance(header, File | str) and _media_type(header) in _HEADERS) or (
        isinstance(header, str) and not re.fullmatch(r"https?://\S+", header)
    ):
        raise ValueError(
            "A header is a JPEG, PNG, MP4 or PDF: a File, or a web address with such an ending. "
            "The value of a text header goes in title=."
        )
    kind, megabytes = _HEADERS[_media_type(header)]
    if isinstance(header, File) and len(header.data) > megabytes * 1_000_000:
        raise ValueError(f"A header's {kind} has at most {megabytes} MB.")


def _check_buttons(buttons: Sequence[object]) -> None:
    if len(buttons) > _BUTTONS:
        raise ValueError(f"It has at most {_BUTTONS} buttons.")
    for each in buttons:
        if not isinstance(each, Option | TemplateLink):
            raise ValueError(f"A button is an Option or a TemplateLink, not {type(each).__name__}.")
        if isinstance(each, Option) and (len(each.value) > _PAYLOAD or each.value.startswith(OURS)):
            raise ValueError(
                f"A button's value has at most {_PAYLOAD} characters, and can't begin {OURS!r}."
            )
