"""A tree of components, shown while the model is still writing it."""

from pydantic_ai.messages import PartDeltaEvent, PartStartEvent, ToolCallPart, ToolCallPartDelta

from channels_core.agents.turn import Turn
from channels_core.tools.ui import RENDER

_GROWTH = 1.1
"""How much the arguments grow between two previews, so that the work is linear in their length."""


class Previews:
    """Follows one response's calls to the tree tool."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._calls: dict[int, tuple[ToolCallPart, int]] = {}
        """By their place in the response, each with its length at its last preview."""

    async def see(self, event: object) -> None:
        """Take in the next event of the response."""
        match event:
            case PartStartEvent(index=index, part=ToolCallPart() as call):
                if call.tool_name == RENDER:
                    self._calls[index] = call, 0
            case PartDeltaEvent(index=index, delta=ToolCallPartDelta() as delta):
                if index in self._calls:
                    await self._grow(index, delta)

    async def _grow(self, index: int, delta: ToolCallPartDelta) -> None:
        call, shown = self._calls[index]
        if not isinstance(grown := delta.apply(call), ToolCallPart):
            return
        if isinstance(grown.args, str) and len(grown.args) > shown * _GROWTH:
            shown = len(grown.args)
            await self._turn.preview(grown.tool_call_id, grown.args)
        self._calls[index] = grown, shown
