"""A form as a WhatsApp Flow of one screen, which needs no endpoint."""

import asyncio
import hashlib
import logging
import re
import time
from collections.abc import Iterator
from typing import Any

from pywa.types import flows
from pywa.types.callback import FlowButton

from channels_core.catalog.sheet import FORM_KEY, FormField, Sheet
from channels_core.channel import api_call
from channels_core.errors import ChannelsError, ConfigError
from channels_core.messages import Part
from channels_core.text import parse_markdown, utf16_length
from channels_core.texts import Texts
from channels_whatsapp import account
from channels_whatsapp.api import Api
from channels_whatsapp.markup import WhatsAppMarkup

logger = logging.getLogger(__name__)

_VERSION, _SCREEN = "7.3", "FORM"
_COMPONENTS, _LABEL, _HINT, _TITLE, _BODY, _LINE = 50, 20, 80, 30, 1024, 255
_MOST_CHOICES = {"boolean": 2, "choice": 200, "choices": 20}
_INPUTS = {"number": flows.InputType.NUMBER, "email": flows.InputType.EMAIL}
_FRESH_SECONDS, _PATIENCE = 60, 5


class Flows:
    """The Flows of each number's business account.

    One is named after its own JSON, so a model that has changed never opens a stale one. Choices
    and the button's label come with each message, and so can change freely.
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[str, tuple[float, dict[str, str]]] = {}

    async def offer(self, number: str, sheet: Sheet, texts: Texts) -> Part | None:
        """The message that opens the form. None if it isn't published, or doesn't fit this time."""
        bodies = WhatsAppMarkup().split(parse_markdown(sheet.text or sheet.title), limit=_BODY)
        if len(bodies) != 1 or _misfit(sheet):
            return None
        if not (id := (await self._published(number)).get(_named(sheet)[0])):
            return None
        data: dict[str, Any] = {"submit": texts("form_send")}
        for index, field in enumerate(sheet.fields):
            if choices := _choices(field, texts):
                data[f"choices_{index}"] = [flows.DataSource(id=k, title=v) for k, v in choices]
        button = FlowButton(
            title=texts("form_open"),
            flow_id=id,
            flow_token=id,
            flow_action_type=flows.FlowActionType.NAVIGATE,
            flow_action_screen=_SCREEN,
            flow_action_payload=data,
        )
        content = {"type": "flow", "body": {"text": bodies[0]}, "action": button.to_dict()}
        return Part({"type": "interactive", "interactive": content}, bodies[0])

    async def publish(self, number: str, sheet: Sheet) -> str:
        """Publish the form's Flow unless it already is, and return its name."""
        if reason := _misfit(sheet):
            raise ConfigError(f"{sheet.title} can't be a Flow. {reason}")
        name, json = _named(sheet)
        self._known.pop(number, None)
        existing = (await self._listed(number)).get(name)
        if not existing:
            request = {"name": name, "categories": ["OTHER"], "flow_json": json}
            business = await account.owner(self._api, number)
            existing = await self._api.call("POST", business, "/flows", json=request)
        with api_call("WhatsApp"):
            id, status = existing["id"], existing.get("status", "DRAFT")
            faults = [each["message"] for each in existing.get("validation_errors") or ()]
        if faults or status not in ("DRAFT", "PUBLISHED"):
            reason = " ".join(faults) or f"It is {status.lower()}: change the model's title."
            raise ConfigError(f"Meta won't publish the Flow {name}. {reason}")
        if status == "DRAFT":
            await self._api.call("POST", id, "/publish")
        return name

    async def _published(self, number: str) -> dict[str, str]:
        until, ids = self._known.get(number, (0, {}))
        if time.monotonic() >= until:
            try:
                async with asyncio.timeout(_PATIENCE):
                    listed = await self._listed(number)
                ids = {
                    name: e["id"] for name, e in listed.items() if e.get("status") == "PUBLISHED"
                }
            except (ChannelsError, TimeoutError) as error:
                logger.warning("The account's Flows could not be listed: %r", error)
            self._known[number] = (time.monotonic() + _FRESH_SECONDS, ids)
        return ids

    async def _listed(self, number: str) -> dict[str, Any]:
        found = await account.owned(self._api, number, "/flows", "id,name,status,validation_errors")
        with api_call("WhatsApp"):
            return {each["name"]: each for each in found}


def _named(sheet: Sheet) -> tuple[str, str]:
    """The Flow's name, and its JSON."""
    data: list[Any] = [submit := flows.ScreenData(key="submit", example="Send")]
    children: list[Any] = []
    payload: dict[str, Any] = {FORM_KEY: sheet.name}
    for index, field in enumerate(sheet.fields):
        example = [flows.DataSource(id="a", title="A")]
        source = flows.ScreenData(key=f"choices_{index}", example=example)
        data += [source] if field.kind in _MOST_CHOICES else []
        children += _components(field, f"field_{index}", source.ref)
        payload[field.name] = children[-1].ref
    done = flows.Footer(label=submit.ref, on_click_action=flows.CompleteAction(payload=payload))
    layout = flows.Layout(children=[*children, done])
    screen = flows.Screen(id=_SCREEN, title=sheet.title, terminal=True, data=data, layout=layout)
    json = flows.FlowJSON(version=_VERSION, screens=[screen]).to_json()  # type: ignore[no-untyped-call]
    stem = re.sub(r"[^a-z0-9]+", "_", sheet.name.rpartition(".")[2].lower())
    return f"{stem}_{hashlib.sha256(json.encode()).hexdigest()[:10]}", json


def _components(field: FormField, name: str, source: Any) -> Iterator[Any]:
    """The field's control, after a line with whatever words the control has no room for."""
    long = utf16_length(field.label) > _LABEL
    helps = field.kind not in _MOST_CHOICES and utf16_length(field.hint) <= _HINT
    above = (field.label if long else "", "" if helps else field.hint)
    if any(above):
        yield flows.TextBody(text="\n".join(filter(None, above)))
    start = field.label.encode("utf-16-le")[: 2 * _LABEL - 2].decode("utf-16-le", "ignore")
    label = f"{start}…" if long else field.label
    common: dict[str, Any] = {"name": name, "label": label, "required": not field.optional}
    common |= {"helper_text": field.hint} if helps and field.hint else {}
    match field.kind:
        case "boolean":
            yield flows.RadioButtonsGroup(data_source=source, **common)
        case "choice":
            yield flows.Dropdown(data_source=source, **common)
        case "choices":
            yield flows.CheckboxGroup(data_source=source, **common)
        case "date":
            yield flows.DatePicker(**common)
        case "text" if (field.longest or 0) > _LINE:
            yield flows.TextArea(max_length=field.longest, **common)
        case kind:
            input_type = _INPUTS.get(kind, flows.InputType.TEXT)
            yield flows.TextInput(input_type=input_type, max_chars=field.longest or _LINE, **common)


def _choices(field: FormField, texts: Texts) -> list[tuple[str, str]]:
    if field.kind == "boolean":
        return [("true", texts("yes")), ("false", texts("no"))]
    return [(label, label) for label in field.choices]


def _misfit(sheet: Sheet) -> str:
    """Which of a Flow's limits the form is past, if any."""
    fields = sheet.fields
    if sum(len([*_components(each, "field", [])]) for each in fields) >= _COMPONENTS:
        return f"A screen has at most {_COMPONENTS} components."
    for field in fields:
        if len(field.choices) > (most := _MOST_CHOICES.get(field.kind, 0)):
            return f"{field.name} may have at most {most} choices."
        if any(utf16_length(each) > _TITLE for each in field.choices):
            return f"A choice of {field.name} has over {_TITLE} characters."
    return ""
