"""What a message does to an open form: it gives one value or all, cancels it, or leaves it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, to_json, to_jsonable_python

from channels_core.calling import call
from channels_core.catalog.sheet import FORM_KEY, FormField, Json, Sheet
from channels_core.history import Entry, Prompt
from channels_core.locales import Ambiguous, Habits, PastOrComing
from channels_core.messages import OURS, Actor
from channels_core.output import picked
from channels_core.runtime.answers import Answered, Answers
from channels_core.runtime.job import Job
from channels_core.runtime.tools import as_text
from channels_core.store.history import Past
from channels_core.texts import Texts
from channels_core.tools import Form, Question, form_of, next_question

OPEN_SECONDS = 24 * 3600
"""After a silence this long, a message is no longer taken for the next field."""
MOST_MISSES = 3
_LONGEST_CODE = 3
"""In a field this short, "NO" may be Norway."""
_SENT = "[Sent as a form.]"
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


@dataclass(frozen=True, slots=True)
class NextField:
    """The form goes on, with no turn of the agent."""

    question: Question


@dataclass(frozen=True, slots=True)
class FormClosed:
    """The form is over, and the sentence with this key says why."""

    sentence: str


Step = NextField | FormClosed | Answered


async def read(
    job: Job, actor: Actor, past: Past, answers: Answers, heard: list[Entry]
) -> tuple[Step, list[Entry]] | None:
    """What the job's work does to a form, and how the history keeps it. None if it is no answer."""
    reader, prompt = _Reader(job, actor, answers), _open(past, actor)
    if job.request and (values := job.request.values) is not None:
        if not (prompt and prompt.question and (sheet := prompt.question.form)):
            return FormClosed("expired"), heard
        return await reader.whole(sheet, values, [Entry("user")], 0, typed=False)
    for index, message in enumerate(job.messages):
        for detail in message.details:
            if sheet := _offered(past, detail.fields.get(FORM_KEY)):
                return await reader.whole(sheet, detail.fields, heard, index, typed=True)
    if not (prompt and prompt.question and prompt.question.form and heard):
        return None
    now, then = job.taken[0].at, past.at
    if job.messages and prompt.after:
        now, then = job.messages[0].sent_at.timestamp(), prompt.after
    step = now - then < OPEN_SECONDS and await reader.one(prompt.question, prompt, heard[-1])
    return (step, heard) if step else None


def _open(past: Past, actor: Actor) -> Prompt | None:
    """The last prompt, if nothing has been said since but the app's own messages."""
    for entry in reversed(past.entries):
        if entry.prompt:
            return entry.prompt if entry.prompt.actor == actor.id else None
        if entry.role != "assistant":
            break
    return None


def _offered(past: Past, name: object) -> Sheet | None:
    """A platform's own form stays in the chat, and can be sent after other messages."""
    questions = (each.prompt.question for each in reversed(past.entries) if each.prompt)
    sheets = (each.form for each in questions if each and each.form)
    return next((each for each in sheets if each.name == name), None) if name else None


class _Reader:
    def __init__(self, job: Job, actor: Actor, answers: Answers) -> None:
        self._job, self._answers, self._texts = job, answers, job.texts(actor)
        self._habits = answers.habits()

    async def whole(
        self, sheet: Sheet, sent: Json, heard: Sequence[Entry], index: int, *, typed: bool
    ) -> tuple[Step, list[Entry]]:
        """All the values at once. `typed` ones are text, as a person wrote it."""
        given: dict[str, Any] = {}
        problems, lines = {}, []
        for field in sheet.fields:
            value = sent.get(field.name, None if typed else sheet.values.get(field.name))
            if value not in (None, "", []):
                lines.append(f"{field.label}: {as_text(value)}")
            try:
                exact = field.kind == "number" and value and not typed
                given[field.name] = value if exact else _value_of(field, value, self._habits)
            except ValueError as error:
                problems[field.name] = _need(field, self._texts, error)
        entries = list(heard)
        entries[index] = replace(heard[index], text="\n".join(lines) or sheet.title, note=_SENT)
        sheet = replace(sheet, values={}, problems=problems, asking=None, misses=0)
        return await self._advance(sheet, given, entries[-1]), entries

    async def one(self, question: Question, prompt: Prompt, said: Entry) -> Step | None:
        """A message while `question` is open."""
        sheet, texts, typed = question.form, self._texts, self._said()
        words = " ".join(typed).strip()  # A name or an address may come as several messages.
        tap = self._job.tap
        assert sheet
        if tap and not tap.value.startswith(OURS):
            return None
        if texts.cancels(typed[-1]) and not (tap or words in question.choices):
            return FormClosed("form_cancelled")
        if sheet.asking is None:  # They wrote instead of opening it, and perhaps they can't.
            if "?" in said.text or not self._answers.prompt:
                return None
            return NextField(next_question(sheet, texts))
        field = next(each for each in sheet.fields if each.name == sheet.asking)
        if not (tap or self._answers.prompt):  # It may be about something else: don't take it.
            return self._again(sheet, field, "", said)
        if not (tap or words):
            return self._again(sheet, field, texts("unreadable"), said)
        if typed[1:] and field.kind != "text":
            return self._again(sheet, field, _need(field, texts), said)
        try:
            if tap and (value := picked(question, tap.value)) is None:
                raise ValueError("The button of another question.")
            if not tap:
                value = await self._read(sheet, field, question, words, prompt.marks or ())
            given = {field.name: _value_of(field, value, self._habits)}
        except ValueError as error:
            return self._again(sheet, field, _need(field, texts, error), said)
        return await self._advance(sheet, given, said)

    async def _read(
        self, sheet: Sheet, field: FormField, question: Question, words: str, marks: Sequence[str]
    ) -> Any:
        """The value that typed words give. None leaves the field unset. Raises ValueError."""
        if self._texts.skips(words) and words not in question.choices:
            return None
        # Left unset, a field takes its default, which may be the opposite of "no".
        blank = field.optional and not sheet.schema["properties"][field.name].get("default")
        declines = blank and self._texts.nothing.kinds(words)
        is_code = field.longest and len(words) <= field.longest <= _LONGEST_CODE
        if declines and question.kind == "text" and not is_code:
            return None
        try:
            return question.read(words, self._texts, self._habits, marks)
        except PastOrComing as both:
            takes = partial(self._takes, sheet, field)
            if await takes(both.coming) and not await takes(both.past):
                return both.coming
            raise
        except ValueError:
            if declines:
                return None
            raise

    async def _takes(self, sheet: Sheet, field: FormField, day: date) -> bool:
        await self._job.window.closed()
        if not (form := await call(form_of, sheet)):
            return False
        filled = await call(_fill, form, sheet, {field.name: day.isoformat()}, self._texts)
        return isinstance(filled, BaseModel) or field.name in filled.values

    def _said(self) -> list[str]:
        """What was typed, message by message, less a "thanks" that came beside it."""
        if request := self._job.request:
            return [request.text.strip()]
        if any(each.edited or each.attachments for each in self._job.messages):
            return [""]
        said = [*dict.fromkeys(each.text.strip() for each in self._job.messages)]
        return [each for each in said if not self._texts.vocabulary.is_courtesy(each)] or said

    async def _advance(self, sheet: Sheet, given: Json, said: Entry) -> Step:
        await self._job.window.closed()  # The form's validators are the app's code.
        form: Form | None = await call(form_of, sheet)
        if not form:
            return _left(replace(sheet, values={**sheet.values, **given}), said)
        filled = await call(_fill, form, sheet, given, self._texts)
        if isinstance(filled, BaseModel):
            note = f"[Filled in the form {sheet.title}: {as_text(filled)}]"
            return Answered(replace(said, note=f"{said.note} {note}".strip()), filled)
        missed = sheet.asking in filled.problems
        return self._ask(replace(filled, misses=sheet.misses + 1 if missed else 0), said)

    def _again(self, sheet: Sheet, field: FormField, problem: str, said: Entry) -> Step:
        problems = {name: each for name, each in sheet.problems.items() if name}
        sheet = replace(sheet, problems=problems | {field.name: problem}, misses=sheet.misses + 1)
        return self._ask(sheet, said)

    def _ask(self, sheet: Sheet, said: Entry) -> Step:
        if sheet.misses >= MOST_MISSES:
            return _left(sheet, said)
        return NextField(next_question(sheet, self._texts))


def _left(sheet: Sheet, said: Entry) -> Answered:
    note = f"[The form {sheet.title} was not finished. It has, unchecked: {as_text(sheet.values)}]"
    return Answered(replace(said, note=f"{said.note} {note}".strip()))


def _fill(form: Form, sheet: Sheet, given: Json, texts: Texts) -> BaseModel | Sheet:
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


def _value_of(field: FormField, read: Any, habits: Habits) -> Any:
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


def _need(field: FormField, texts: Texts, error: ValueError | None = None) -> str:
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
        return _need(field, texts)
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
    return _need(field, texts) if field and unread else texts("form_invalid")
