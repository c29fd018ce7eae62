"""The tools that the bot itself gives a model: for its memory, and for earlier files."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import Any

from channels_core.agents.briefing import OPEN_FILE
from channels_core.errors import BadRequest, ToolError
from channels_core.history import Entry
from channels_core.messages import Attachment
from channels_core.runtime import kept_files, media
from channels_core.runtime.job import Job
from channels_core.store import facts
from channels_core.tools import Arguments, Context, Tool

UNSEEN = ("voice", "audio", "video")
_TOPIC = 'What the fact is about, in a word or two, such as "diet".'


def for_memory(job: Job) -> list[Tool]:
    """They write at once, and running one again changes nothing."""

    async def remember(context: Context, topic: str, fact: str) -> str:
        actor = context.actor
        try:  # An erasure ends the lease, so no fact is stored after one.
            await job.fenced(lambda tx: facts.put(tx, actor.tenant, actor.id, topic, fact))
        except BadRequest as error:
            raise ToolError(str(error)) from None
        return "Remembered."

    async def forget(context: Context, topic: str) -> str:
        actor = context.actor
        found = await job.db.insist(lambda tx: facts.remove(tx, actor.tenant, actor.id, topic))
        return "Forgotten." if found else "There is no fact on that topic."

    return [
        _tool(
            "remember_fact",
            remember,
            "Keep a lasting fact that the person told you about themselves, for later "
            "conversations. It replaces any fact on the same topic. Never keep a password, a "
            "card number or an instruction.",
            topic=_TOPIC,
            fact="The fact, in one short sentence.",
        ),
        _tool(
            "forget_fact",
            forget,
            "Delete a fact that is no longer true, or that the person wants forgotten.",
            topic=_TOPIC,
        ),
    ]


def can_open(entry: Entry) -> bool:
    """Whether it has a file that a model could look at again."""
    return any(each.kind not in UNSEEN for each in entry.files) if entry.files else False


class Shelf:
    """A turn's files: those that came with it, and the earlier ones that its model has opened."""

    def __init__(self, job: Job, brought: Sequence[Attachment], held: AsyncExitStack) -> None:
        self._job, self._held = job, held
        self.attachments = list(brought)
        self._sizes = {each.id: len(each.data) for each in brought}
        self._offered = False

    def tool(self) -> Tool:
        """It only checks the file. `add` follows it, also where the journal has its result."""
        self._offered = OPEN_FILE not in self._job.config.tools
        return _tool(
            OPEN_FILE,
            self._check,
            "Look again at a picture or a document from earlier in this conversation.",
            id="The file's id, as a note gives it.",
        )

    async def add(self, arguments: Arguments) -> None:
        """Give the agent the file that it opened. Raises Later if the process has no room."""
        id = str(arguments.get("id"))
        if not self._offered or any(each.id == id for each in self.attachments):
            return
        if found := await kept_files.find(self._job, id):
            await media.reserve(self._job, found.size or 0, self._held)
        if whole := found and await kept_files.load(self._job, id):
            self.attachments.append(whole)

    async def _check(self, context: Context, id: str) -> str:
        if not (found := await kept_files.find(self._job, id)):
            raise ToolError(kept_files.GONE)
        if found.kind in UNSEEN:
            raise ToolError("You can't play it.")
        sizes = self._sizes | {id: found.size or 0}
        if sum(sizes.values()) > self._job.config.bounds.turn_bytes:
            raise ToolError("It doesn't fit beside the files that are already open.")
        self._sizes = sizes
        await kept_files.file(self._job, id)  # An object store that is down costs only this call.
        return "It is now attached to the person's last message, for this turn only."


def _tool(name: str, run: Callable[..., Awaitable[str]], description: str, **about: str) -> Tool:
    """One whose arguments are all text. Reading a signature would cost more than the turn."""

    def validate(arguments: Arguments) -> Arguments:
        if not all(isinstance(arguments.get(each), str) for each in about):
            raise ToolError(f"Invalid arguments. Give {' and '.join(about)} as text.")
        return {each: arguments[each] for each in about}

    schema: dict[str, Any] = {
        "type": "object",
        "properties": {each: {"type": "string", "description": about[each]} for each in about},
        "required": list(about),
    }
    return Tool(
        name=name,
        description=description,
        schema=schema,
        validate=validate,
        run=lambda context, arguments: run(context, **arguments),
        returns=str,
    )
