"""A form as plain data: its fields, and how far a person has come with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

FieldKind = Literal[
    "text", "number", "boolean", "date", "time", "email", "url", "choice", "choices"
]
Json = Mapping[str, Any]

FORM_KEY = "agent_channels_form"
"""Among the values that a platform's own form sends back, this one has the `Sheet.name`."""

_FORMATS: dict[str, FieldKind] = {"date": "date", "time": "time", "email": "email", "uri": "url"}
_TYPES: dict[str, FieldKind] = {
    "string": "text",
    "integer": "number",
    "number": "number",
    "boolean": "boolean",
}


@dataclass(frozen=True, slots=True)
class FormField:
    """One thing that a form asks for."""

    name: str
    kind: FieldKind
    label: str
    hint: str
    optional: bool
    choices: Json
    """The value of each choice, by its label."""
    longest: int | None


@dataclass(frozen=True, slots=True)
class Sheet:
    """A form that is being filled in. It is stored with each question, so it outlasts a restart."""

    module: str
    name: str
    """With `module`, where the model's class is."""
    text: str
    schema: Json
    """The model's JSON Schema, as `flattened` gives it."""
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Those that the app gave, for fields whose type has none."""
    values: Json = field(default_factory=dict)
    """What is accepted so far, as JSON. None is a field that was skipped."""
    problems: Mapping[str, str] = field(default_factory=dict)
    """Why a field's value was refused, in the person's language. Under "" is one of the whole."""
    asking: str | None = None
    """The field whose question is open. None while the form is offered as a whole."""
    misses: int = 0
    """Answers in a row that gave no value."""

    @property
    def title(self) -> str:
        """The model's title, which is its class's name by default."""
        return str(self.schema.get("title", self.name))

    @property
    def fields(self) -> list[FormField]:
        """In the order of asking. Raises TypeError if one is of a type that can't be asked."""
        required = self.schema.get("required", ())
        return [
            FormField(
                name,
                _kind(name, each),
                each["title"],
                each.get("description", ""),
                name not in required or each.get("nullable", False),
                {str(value): value for value in each.get("items", each).get("enum", ())},
                each.get("maxLength"),
            )
            for name, each in self.schema["properties"].items()
        ]


def flattened(schema: Json, choices: Mapping[str, Sequence[str]]) -> Json:
    """A model's schema with no $ref and no anyOf, so that a client can draw it field by field."""

    def plain(node: Json) -> dict[str, Any]:
        own = {key: value for key, value in node.items() if key not in ("$ref", "anyOf", "const")}
        if ref := node.get("$ref"):
            target = schema["$defs"][ref.rpartition("/")[2]]
            return {key: target[key] for key in ("type", "enum") if key in target} | own
        if branches := node.get("anyOf"):
            some = [plain(each) for each in branches if each.get("type") != "null"]
            own |= {"nullable": True} if len(some) < len(branches) else {}
            # A Decimal is a number or a string.
            return some[0] | own if len(some) == 1 or some[0].get("type") == "number" else own
        if "const" in node:
            own["enum"] = [node["const"]]
        return own | {"items": plain(node["items"])} if "items" in node else own

    properties = {
        name: {"title": name.replace("_", " ").capitalize()} | plain(each)
        for name, each in schema.get("properties", {}).items()
    }
    for name, labels in choices.items():
        if name not in properties:
            raise ValueError(f"There are choices for {name!r}, which is none of {[*properties]}.")
        properties[name].get("items", properties[name])["enum"] = list(labels)
    kept = {key: schema[key] for key in ("title", "required") if key in schema}
    return {"type": "object", **kept, "properties": properties}


def _kind(name: str, schema: Json) -> FieldKind:
    if "enum" in schema:
        return "choice"
    if "enum" in schema.get("items", ()):
        return "choices"
    format = schema.get("format", "")
    if format != "date-time" and (
        kind := _FORMATS.get(format) or _TYPES.get(schema.get("type", ""))
    ):
        return kind
    raise TypeError(
        f"A form can't ask for {name!r}. A field is text, a number, a bool, a date, a time, a "
        "Literal or an Enum, or a list of choices."
    )
