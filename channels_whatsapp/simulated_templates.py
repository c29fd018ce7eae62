"""The templates of the simulated business account, and what Meta refuses of a message with one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from channels_core.catalog import Template, TemplateLink
from channels_core.messages import File, Option
from channels_core.testing import Body
from channels_whatsapp.rules import require

_BLANK = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_STOPPED = {"PAUSED": 132015, "DISABLED": 132016}


@dataclass(slots=True)
class Shown:
    """A template as the phone shows it."""

    text: str
    marketing: bool = False
    file: File | None = None
    options: list[Option] = field(default_factory=list)
    link: Option | None = None


class Library:
    """Until a test approves a template, each one that the app sends counts as approved."""

    def __init__(self) -> None:
        self._approved: dict[tuple[str, str], tuple[Template, str]] = {}
        self._seen: dict[tuple[str, str], tuple[Template, str]] = {}

    def approve(self, example: Template, status: str) -> None:
        """Add a template with the blanks, header and buttons of `example`."""
        self._approved[example.name, example.language] = (example, status.upper())

    def see(self, template: Template) -> None:
        """Learn the wording and the labels, which a request doesn't carry."""
        self._seen[template.name, template.language] = (template, "APPROVED")

    def listed(self) -> list[Body]:
        """As the Graph API lists them."""
        return [_listed(*each) for each in (self._approved or self._seen).values()]

    def read(self, content: Body, files: Mapping[str, File]) -> Shown:
        """Raises a Refusal where Meta would."""
        key = (content["name"], content["language"]["code"])
        example, status = (self._approved or self._seen).get(key, (None, "APPROVED"))
        require(status not in _STOPPED, f"Template is {status.lower()}", _STOPPED.get(status, 0))
        exists = status == "APPROVED" and key[1] and (example or not self._approved)
        require(exists, f"template name ({key[0]}) does not exist in {key[1]}", 132001)
        given = {
            (each["type"], each.get("sub_type"), int(each.get("index", 0))): each["parameters"]
            for each in content.get("components", ())
        }
        header = given.pop(("header", None, 0), [])
        values = _values(given.pop(("body", None, 0), []))
        _values([each for each in header if each["type"] == "text"])
        shown = Shown(f"[template {key[0]}]", bool(example and example.marketing))
        if header and isinstance(media := header[0][header[0]["type"]], dict) and "id" in media:
            shown.file = files[media["id"]]
        if not example:
            return shown
        if self._approved:
            _check(example, header, values, given)
        if example.text:
            shown.text = _BLANK.sub(lambda blank: values.get(blank[1], blank[0]), example.text)
            require(len(shown.text) <= 1024, "Translated text too long", 132005)
        for index, button in enumerate(example.buttons):
            if isinstance(button, Option):
                (sent,) = given.get(("button", "quick_reply", index), [{"payload": button.label}])
                shown.options.append(Option(button.label, sent["payload"]))
            elif not shown.link:
                (sent,) = given.get(("button", "url", index), [{"text": ""}])
                shown.link = Option(button.label, _BLANK.sub("", button.url) + sent["text"])
        return shown


def _values(parameters: list[Body]) -> dict[str, str]:
    values = {e.get("parameter_name", str(n)): e["text"] for n, e in enumerate(parameters, 1)}
    for text in values.values():
        require(text, "Parameter of type text is missing text value", 131008)
        tidy = not re.search(r"[\n\t]| {5}", text)
        require(
            tidy, "Param text cannot have new-line/tab characters or more than 4 spaces", 132018
        )
    return values


def _blanks(example: Template) -> list[str]:
    values = example.parameters
    return [*values] if isinstance(values, Mapping) else [str(n + 1) for n in range(len(values))]


def _check(
    example: Template, header: list[Body], values: dict[str, str], buttons: Mapping[Any, Any]
) -> None:
    blanks = _blanks(example)
    require(len(values) == len(blanks), "Number of parameters does not match", 132000)
    require(set(values) == set(blanks), "Parameter name is missing or not in the template", 100)
    kinds = ["text"] if example.title else [example.header_kind] if example.header else []
    require([each["type"] for each in header] == kinds, "header: Format mismatch", 132012)
    numbered = list(enumerate(example.buttons))
    replies = {("button", "quick_reply", n) for n, each in numbered if isinstance(each, Option)}
    links = {("button", "url", n) for n, e in numbered if isinstance(e, TemplateLink) and e.value}
    require(links <= set(buttons), "A button of type Url requires a parameter", 131008)
    require(set(buttons) <= replies | links, "The template has no such button", 132018)


def _listed(example: Template, status: str) -> Body:
    text = example.text or " ".join(f"{{{{{each}}}}}" for each in _blanks(example))
    components: list[Body] = [{"type": "BODY", "text": text}]
    if example.header_kind:
        components.append({"type": "HEADER", "format": example.header_kind.upper()})
    elif example.title:
        components.append({"type": "HEADER", "format": "TEXT", "text": "{{1}}"})
    buttons = [
        {"type": "QUICK_REPLY", "text": each.label}
        if isinstance(each, Option)
        else {"type": "URL", "text": each.label, "url": each.url}
        for each in example.buttons
    ]
    return {
        "name": example.name,
        "language": example.language,
        "status": status,
        "category": "MARKETING" if example.marketing else "UTILITY",
        "components": components + [{"type": "BUTTONS", "buttons": buttons}] * bool(buttons),
    }
