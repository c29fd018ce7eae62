"""A pydantic model to ask a person for, and the questions that it becomes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from importlib import import_module

from pydantic import BaseModel

from channels_core.catalog.sheet import Json, Sheet, flattened
from channels_core.text import escape
from channels_core.texts import Texts
from channels_core.tools.question import Question


class Form:
    """Asks for the fields of `model`. The next turn's `answer` is a validated instance of it.

    `text` introduces it. `choices` has, for a text field or a list of texts, the only values that
    it may take this time. Raises TypeError for a model that has a field which can't be asked.
    """

    def __init__(
        self,
        model: type[BaseModel],
        text: str = "",
        *,
        choices: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise TypeError(f"A form is made from a pydantic model's class, not from {model!r}.")
        offered = {name: _labels(name, labels) for name, labels in (choices or {}).items()}
        self.model = model
        schema = flattened(_schema(model), offered)
        self.sheet = Sheet(model.__module__, model.__qualname__, text.strip(), schema, offered)
        if not self.sheet.fields:
            raise TypeError(f"{model.__name__} has no fields to ask for.")

    @property
    def question(self) -> Question:
        """The whole form as one question, which each surface then asks in its own way."""
        lines = [f"- {_verbatim(each.label)}" for each in self.sheet.fields]
        return Question("\n".join([self.sheet.text or self.sheet.title, *lines]), form=self.sheet)


def form_of(sheet: Sheet) -> Form | None:
    """The form that a stored sheet was made from, as it is in this process. None if it is gone."""
    if not _named(sheet.name):
        with suppress(ImportError):  # The app may import it only inside a tool.
            import_module(sheet.module)
    forms = []
    for model in _named(sheet.name):
        with suppress(TypeError, ValueError):
            forms.append(Form(model, sheet.text, choices=sheet.choices))
    # One file is "__main__" where it is run as a script, and has its own name in a worker.
    scripts = [
        each
        for each in forms
        if "__main__" in (each.sheet.module, sheet.module) and each.sheet.schema == sheet.schema
    ]
    found = [each for each in forms if each.sheet.module == sheet.module] or scripts
    return max(reversed(found), key=lambda each: each.sheet.schema == sheet.schema, default=None)


def next_question(sheet: Sheet, texts: Texts) -> Question:
    """The question for the first field that has no value yet."""
    field = next(each for each in sheet.fields if each.name not in sheet.values)
    problem = sheet.problems.get("") or sheet.problems.get(field.name, "")
    first = sheet.asking is None
    has_format = field.kind in ("date", "time") and not problem
    hints = [field.hint or (texts(f"need_{field.kind}") if has_format else "")]
    hints += [texts("form_optional")] if field.optional else []
    hints += [texts("form_stop")] if first or sheet.misses else []
    asked = "\n".join(filter(None, [field.label, *hints]))
    opening = sheet.text if first and not (sheet.values or sheet.problems) else _verbatim(problem)
    return Question(
        "\n\n".join(filter(None, [opening, _verbatim(asked)])),
        "text" if field.kind == "time" else field.kind,
        tuple(field.choices),
        replace(sheet, asking=field.name),
    )


@lru_cache(maxsize=256)  # This also keeps a class alive that was made inside a function.
def _schema(model: type[BaseModel]) -> Json:
    return model.model_json_schema()


def _verbatim(text: str) -> str:
    """As markdown, which unlike mrkdwn has tags. A problem may well quote what the person wrote."""
    return re.sub(r"(?<!\\)<(?=[a-zA-Z/!])", r"\\<", escape(text))


def _labels(name: str, given: Sequence[str]) -> list[str]:
    labels = [] if isinstance(given, str) else list(dict.fromkeys(map(str, given)))
    if not (labels and all(each.strip() for each in labels)):
        raise ValueError(f"The choices for {name!r} are a list of one or more labels.")
    return labels


def _named(name: str) -> list[type[BaseModel]]:
    return [each for each in _subclasses(BaseModel) if each.__qualname__ == name]


def _subclasses(kind: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for each in kind.__subclasses__():
        yield each
        yield from _subclasses(each)
