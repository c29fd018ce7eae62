"""Calls that a model writes into its answer as JSON or code, known by the names of its tools."""

import re
from collections.abc import Callable, Collection
from functools import lru_cache

from channels_core.text import strip_reasoning, writes_tool_call

_LONGEST = 512
"""How far into a call its tool's name may come."""
_ARGUMENTS = r'"(?:arguments|args|parameters|params|\w{0,9}input)"\s{0,9}:'
_OPENER = r"(?:```\w{0,20}\s{0,9}(?:\[\s{0,9})?|\[\s{0,9})"
_UNFINISHED = re.compile(
    rf'(?:{_OPENER}?\{{\s{{0,9}}(?:".{{0,400}})?|{_OPENER}[\w.(]{{0,90}}|`{{1,2}})\Z', re.DOTALL
)


def writes_call(text: str, tools: Collection[str]) -> bool:
    """Whether the text has a call in a template's tags, or a call to one of `tools` in any form."""
    if writes_tool_call(text):
        return True
    named = any(name in text for name in tools)  # Far quicker to rule out than the pattern.
    return named and bool(_call_to(tuple(tools)).search(strip_reasoning(text)))


class CallGuard:
    """Passes a stream on to `write`, up to what may be such a call."""

    def __init__(self, write: Callable[[str], None], tools: Collection[str]) -> None:
        self._write, self._tools, self._call = write, tools, _call_to(tuple(tools))
        self._passed: list[str] = []
        self._held, self._found = "", False

    def add(self, text: str) -> None:
        """Take the next piece."""
        self._held += text
        if self._found:
            return
        call = self._call.search(self._held)
        maybe = self._tools and _UNFINISHED.search(self._held, max(0, len(self._held) - _LONGEST))
        end = min((each.start() for each in (call, maybe) if each), default=len(self._held))
        self._found = bool(call)
        self._pass(end)

    def close(self) -> None:
        """Pass on the rest, unless it was a call. One that reasoning only weighed is none."""
        if not (self._found and writes_call("".join([*self._passed, self._held]), self._tools)):
            self._pass(len(self._held))

    def _pass(self, end: int) -> None:
        if end:
            self._passed.append(self._held[:end])
            self._held = self._held[end:]
            self._write(self._passed[-1])


@lru_cache(maxsize=64)
def _call_to(tools: tuple[str, ...]) -> re.Pattern[str]:
    name = f"(?:{'|'.join(map(re.escape, tools)) or '(?!)'})"
    named = rf'"(?:name|tool|tool_name|function|action)"\s{{0,9}}:\s{{0,9}}"(?:\w+\.)?{name}"'
    # With no arguments beside it, the name may be that of a product or a field.
    json = rf'\{{\s{{0,9}}(?=")(?=.{{0,300}}?{_ARGUMENTS}).{{0,300}}?{named}'
    code = rf"(?:print\()?(?:\w{{1,20}}\.)?{name}\((?:\)|\w+ ?=|[{{\"'\d])"
    bare = rf"(?=(?:print\()?(?:default_api|functions)\.){code}"
    return re.compile(rf"{_OPENER}(?:{json}|{code})|{json}|{bare}", re.DOTALL)
