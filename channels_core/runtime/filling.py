"""Reading the values that a person gives to a form, and checking them against its model."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, to_json, to_jsonable_python

from channels_core.catalog.sheet import FormField, Json, Sheet
from channels_core.locales import Ambiguous, Habits
from channels_core.texts import Texts
from channels_core.tools import Form

_TIME = re.compile(r"(\d{1,2}) ?(?:[:h.] ?(\d\d)?(?::00)?)? ?(?:h|hs|min|([ap])\.?m\.?)?")
_BOUNDS = {
    "greater_than_equal": "form_at_least",
    "less_than_equal": "form_at_most",
    "greater_than": "form_above",
    "less_than": "form_below",
    "string_too_short": "form_too_short",
    "string_too_long": "form_too_long",
    "too_short": "form_too_few",
    "too_long": "form_too_many",
}


def fill(form: Form, sheet: Sheet, given: Json, texts: Texts) -> BaseModel | Sheet:
    """The instance, if `given` completes a valid one. If not, the sheet with what is accepted."""
    fields = {each.name: each for each in form.sheet.fields}
    values = {name: each for name, each in {**sheet.values, **given}.items() if name in fields}
    problems = {name: each for name, each in sheet.problems.items() if name and name not in given}
    for name, value in list(values.items()):
        if problem := _unfit(fields[name], value, texts):
            problems[name] = problem
            del values[name]
    complete, required = len(values) == len(fields), form.sheet.schema.get("required", ())
    data = {name: each for name, each in values.items() if each is not None or name in required}
    faults: list[ErrorDetails] = []
    try:
        instance = form.model.model_validate_json(to_json(data))
        if complete:
            return instance
    except ValidationError as error:
        faults = error.errors()
    except Exception:
        if complete:  # Until then, a validator may fail only because it reads a later field.
            raise
    named = {str(each["loc"][0]): each for each in reversed(faults) if each["loc"]}
    for name in (refused := named.keys() & values.keys()):
        problems[name] = _worded(named[name], fields[name], texts)
        del values[name]
    if complete and not refused:  # Nothing says which field is wrong.
        values, problems = {}, {"": _worded(faults[0], None, texts)}
    return replace(sheet, schema=form.sheet.schema, values=values, problems=problems)


def value_of(field: FormField, read: Any, habits: Habits) -> Any:
    """As JSON, what labels or a control's text stand for. Raises ValueError for a bad number."""
    if read in (None, "", []):
        return None
    if isinstance(read, list):
        return [field.choices.get(e, e) if isinstance(e, str) else e for e in read]
    if not isinstance(read, str):
        return to_jsonable_python(read)
    match field.kind:
        case "number":
            return habits.number(read.strip())
        case "boolean":
            return {"true": True, "false": False}.get(read, read)
        case "time":
            return _time(read)
    return field.choices.get(read, read.strip() or None)


def need(field: FormField, texts: Texts, error: ValueError | None = None) -> str:
    """What to tell a person whose answer can't be read."""
    if isinstance(error, Ambiguous):
        return texts("two_readings", one=error.readings[0], other=error.readings[1])
    kind = "choice" if field.kind == "choices" else field.kind
    return texts("form_invalid" if kind == "text" else f"need_{kind}")


def _time(text: str) -> str:
    """Turn "9:30", "14h" and "2 pm" into what pydantic reads. It refuses the rest."""
    if not (found := _TIME.fullmatch(text.strip().lower())):
        return text
    hour = int(found[1])
    if found[3] and 1 <= hour <= 12:
        hour = hour % 12 + 12 * (found[3] == "p")
    return f"{hour:02}:{found[2] or '00'}"


def _unfit(field: FormField, value: Any, texts: Texts) -> str:
    """The checks that the model doesn't make itself."""
    if value is None:
        return "" if field.optional else texts("form_required")
    picks = value if isinstance(value, list) else [value]
    if field.choices and any(each not in field.choices.values() for each in picks):
        return need(field, texts)
    return ""


def _worded(fault: ErrorDetails, field: FormField | None, texts: Texts) -> str:
    """A validator's own ValueError is for the person. pydantic's English is not."""
    context: Mapping[str, Any] = fault.get("ctx", {})
    if isinstance(error := context.get("error"), Exception):
        return str(error) or texts("form_invalid")
    if key := _BOUNDS.get(fault["type"]):
        limit = next(value for name, value in context.items() if name != "field_type")
        return texts(key, limit=limit)
    if fault["type"] == "int_from_float":
        return texts("form_whole")
    unread = fault["type"].endswith(("_parsing", "_type")) or fault["type"] == "value_error"
    return need(field, texts) if field and unread else texts("form_invalid")
