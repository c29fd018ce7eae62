"""The stream of a run: what the web chat, AG-UI and in-process callers each encode."""

from dataclasses import dataclass
from typing import Any, Literal

from channels_core.catalog import Presentation
from channels_core.messages import File
from channels_core.proposal import Proposal
from channels_core.tools import Question

TextOf = Literal["component", "proposal", "question"] | None
"""What a text stands for. None is prose."""


@dataclass(frozen=True, slots=True)
class Said:
    """The next piece of the answer's text. A component's or a proposal's is mrkdwn."""

    text: str
    of: TextOf = None


@dataclass(frozen=True, slots=True)
class ToolCalled:
    """The agent called a tool."""

    id: str
    name: str
    arguments: Any
    for_client: bool = False
    """Whether it is the client's own tool, for it to run."""


@dataclass(frozen=True, slots=True)
class ToolReturned:
    """The result of the `ToolCalled` with the same `id`."""

    id: str
    name: str
    output: str
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Shown:
    """A component that the client declared. Any other arrives as `Said`."""

    id: str
    component: Presentation
    call_id: str | None = None
    partial: bool = False
    """Whether it is a preview of a tree that the model is still writing."""


@dataclass(frozen=True, slots=True)
class FileSent:
    """A file for the person."""

    file: File


@dataclass(frozen=True, slots=True)
class Asked:
    """The question's text has been `Said` too."""

    question: Question


@dataclass(frozen=True, slots=True)
class Proposed:
    """An action waits for a decision. Its text has been `Said` too."""

    proposal: Proposal


@dataclass(frozen=True, slots=True)
class Restarted:
    """Discard the run's earlier events, as after a crash. Those that still hold come again."""


@dataclass(frozen=True, slots=True)
class Finished:
    """Always the last event. `error` is fit for the person to read."""

    status: Literal["done", "failed", "cancelled", "paused"] = "done"
    error: str = ""


Event = (
    Said | ToolCalled | ToolReturned | Shown | FileSent | Asked | Proposed | Restarted | Finished
)
