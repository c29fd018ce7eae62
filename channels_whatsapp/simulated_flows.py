"""The Flows of the simulated business account, and what Meta refuses of them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from channels_core.messages import Option
from channels_core.testing import Body, Input
from channels_core.text import utf16_length
from channels_whatsapp.rules import require, sized

_LABELS = {"TextInput": 20, "TextArea": 20, "DatePicker": 40, "Footer": 35}
_CHOICES = {"Dropdown": 200, "RadioButtonsGroup": 20, "CheckboxGroup": 20}
_KINDS: dict[str, Any] = {"DatePicker": "date", "CheckboxGroup": "choices"}
_REFERENCE = re.compile(r"\$\{(data|form)\.(\w+)\}")


class Flows:
    """Flows of one screen and no endpoint, which is all that the channel makes."""

    def __init__(self) -> None:
        self._listed: dict[str, Body] = {}
        self._screens: dict[str, Body] = {}

    def listed(self) -> list[Body]:
        """As the Graph API lists them."""
        return list(self._listed.values())

    def create(self, id: str, params: Body) -> Body:
        """Keep a draft, and say what is wrong with its JSON."""
        taken = any(each["name"] == params["name"] for each in self._listed.values())
        require(params["categories"] and not taken, "Flow name is not unique", 100)
        (self._screens[id],) = json.loads(params["flow_json"])["screens"]
        faults = {"validation_errors": [{"message": e} for e in _faults(self._screens[id])]}
        self._listed[id] = {"id": id, "name": params["name"], "status": "DRAFT", **faults}
        return {"id": id, "success": True, **faults}

    def publish(self, id: str) -> None:
        """Make a valid draft ready to send."""
        flow = self._listed[id]
        ready = flow["status"] == "DRAFT" and not flow["validation_errors"]
        require(ready, "Publishing attempt failed", 139002)
        flow["status"] = "PUBLISHED"

    def read(self, parameters: Body) -> tuple[Input, ...]:
        """The screen that a message opens. Raises a Refusal where Meta would."""
        id, opens = parameters["flow_id"], parameters["flow_action_payload"]
        require(self._listed.get(id, {}).get("status") == "PUBLISHED", "The Flow is not published.")
        require(parameters["flow_message_version"] == "3", "Unknown flow_message_version.")
        sized(parameters["flow_cta"], 20, "flow_cta")
        screen, data = self._screens[id], opens["data"]
        require(opens["screen"] == screen["id"], "The Flow has no such first screen.")
        require(set(screen["data"]) <= set(data), "The screen's data is incomplete.")
        names = {_key(ref): name for name, ref in _payload(screen).items()}
        inputs = []
        for each in screen["layout"]["children"]:
            if "name" in each:
                rows = data[_key(each["data-source"])] if each["type"] in _CHOICES else []
                require(len(rows) <= _CHOICES.get(each["type"], 0), "Too many options.")
                options = tuple(Option(sized(r["title"], 30, "a title"), r["id"]) for r in rows)
                kind = _KINDS.get(each["type"], "choice" if options else "text")
                name = names[each["name"]]
                inputs.append(Input(name, each["label"], kind, each["required"], options))
        return tuple(inputs)

    def response(self, parameters: Body, values: Mapping[str, Any]) -> str:
        """What the phone sends back: the screen's payload, with these values in it."""
        payload = _payload(self._screens[parameters["flow_id"]])
        fixed = {name: each for name, each in payload.items() if not _key(each)}
        return json.dumps({**fixed, **values, "flow_token": parameters["flow_token"]})


def entered(inputs: Sequence[Input], values: Mapping[str, Any]) -> Body:
    """`values` as a phone sends them: text, and the ids of choices. A blank one is left out."""
    if unknown := set(values) - {each.name for each in inputs}:
        raise ValueError(f"The form has no field {min(unknown)!r}.")
    sent: Body = {}
    for each in inputs:
        if (value := values.get(each.name)) not in (None, "", []):
            several = each.kind == "choices"
            sent[each.name] = [_text(each, one) for one in value] if several else _text(each, value)
        elif each.required:
            raise ValueError(f"The form can't be sent without {each.name!r}.")
    return sent


def _text(control: Input, value: object) -> str:
    text = json.dumps(value) if isinstance(value, bool) else str(value)
    ids = (each.value for each in control.options if text in (each.label, each.value))
    if (found := next(ids, None if control.options else text)) is None:
        raise ValueError(f"{control.name!r} has no choice {text!r}.")
    return found


def _key(reference: str) -> str | None:
    return found[2] if (found := _REFERENCE.fullmatch(reference)) else None


def _payload(screen: Body) -> Body:
    payload: Body = screen["layout"]["children"][-1]["on-click-action"]["payload"]
    return payload


def _faults(screen: Body) -> Iterator[str]:
    children = screen["layout"]["children"]
    if len(children) > 50:
        yield "A screen has at most 50 components."
    if not (screen.get("terminal") and children[-1]["type"] == "Footer"):
        yield "A terminal screen needs a Footer."
    for each in children:
        if utf16_length(each.get("label", "")) > _LABELS.get(each["type"], 30):
            yield f"The label {each['label']!r} is too long."
        if utf16_length(each.get("helper-text", "")) > 80:
            yield "A helper text is too long."
    known = {"data": screen.get("data", ()), "form": [each.get("name") for each in children]}
    for source, name in _REFERENCE.findall(json.dumps(children)):
        if name not in known[source]:
            yield f"{source}.{name} is not defined."
