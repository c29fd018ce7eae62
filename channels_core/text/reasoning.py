"""Leaving only the answer in a model's text: no reasoning, tool calls, citations or end tokens."""

import re

from channels_core.text.control import LONGEST, TAG, UNFINISHED, Role, Tag, may_hold_tag, read_tag
from channels_core.text.mentions import in_sentence, is_mentioned

_TOKEN = re.compile(rf"(?P<mark>`{{1,16}}|~{{3,16}}|\n)|{TAG}")
_MARGIN = re.compile(r"[\s>*+\-•◦\d.)]*")
_QUOTING = re.compile(r"""[ (][`"'“‘«]""")
_WRAPPED = re.compile(r"\s*<(analysis|reflection)>(.*)</\1>\s*", re.DOTALL | re.IGNORECASE)
_HIDING = (Role.REASONING, Role.CALL, Role.OTHER_TURN)


def strip_reasoning(text: str) -> str:
    """The answer alone, without `<think>` and its like, tool calls, citations and end tokens.

    A tag stays where it is code, or where a sentence speaks of it.
    """
    return ReasoningFilter()._read(text, last=True) if may_hold_tag(text) else text


def writes_tool_call(text: str) -> bool:
    """Whether the model wrote a tool call as text, outside code, where it should have made one.

    A call that it only weighed in its reasoning doesn't count if an answer follows.
    """
    if not may_hold_tag(text):
        return False
    reader = ReasoningFilter()
    reader._read(text, last=True)
    return reader._called or (reader._weighed_call and reader._fresh)


def unwrapped(text: str) -> str:
    """The text, less an `<analysis>` or its like around all of it: then that is the answer."""
    found = _WRAPPED.fullmatch(text)
    return found[2] if found and not strip_reasoning(text).strip() else text


class ReasoningFilter:
    """`strip_reasoning` for a stream, wherever its pieces are cut.

    Some chat templates open the tag in the prompt, so that the answer holds only the closing one.
    All that precedes it is reasoning too, but a stream can't take back what it has passed on.
    """

    def __init__(self) -> None:
        self._shown: list[str] = []
        self._tail = " "  # the last character that was read, then what may be the start of a token
        self._before = ""  # the last words on this line
        self._latest = ""  # the last two characters, shown or not
        self._in_margin = True
        self._fresh = True  # nothing is shown since the start, or since reasoning

        self._ticks = ""  # the run that opened code on this line
        self._ticks_in_margin = False
        self._fence = ""
        self._held: list[str] = []  # from a tag after a backtick, until it proves to be code or not

        self._doubted: Tag | None = None  # judged at the next tag
        self._after: list[str] = []  # what follows it, or an answer's tag in unclosed reasoning
        self._mentioned: set[str] = set()

        self._hiding: Tag | None = None
        self._nested: set[str] = set()
        self._reasoned = self._called = self._weighed_call = False

    def feed(self, delta: str) -> str:
        """What can be shown now."""
        return self._read(delta, last=False)

    def close(self) -> str:
        """What was held back and proved to be a part of the answer."""
        return self._read("", last=True)

    def _read(self, delta: str, *, last: bool) -> str:
        text = self._tail + delta
        self._tail = text[self._scan(text, 1, last=last) - 1 :]
        while last and (self._doubted or self._held or self._after):
            if self._doubted:
                self._judge(self._doubted, None)
            elif self._held:
                self._rescan()
            else:
                self._recover_answer()
        shown, self._shown = self._shown, []
        return "".join(shown)

    def _scan(self, text: str, position: int = 0, *, last: bool = True) -> int:
        """Read as far as more text could change nothing, and say how far that is."""
        end = len(text) if last else _settled(text, position)
        while (match := _TOKEN.search(text, position)) and match.start() < end:
            self._text(text[position : match.start()])
            if match["mark"]:
                self._mark(match[0])
            elif tag := read_tag(match):
                self._tag(tag)
            else:
                self._text(match[0])
            position = match.end()
            if position > end:
                end = _settled(text, position)
        self._text(text[position:end])
        return end

    def _text(self, text: str) -> None:
        self._latest = (self._latest + text[-2:])[-2:]
        if self._doubted or self._after:
            self._after.append(text)
        elif text and not self._hiding:
            (self._held or self._shown).append(text)
            self._before = (self._before + text[-16:])[-16:]
            self._in_margin = self._in_margin and bool(_MARGIN.fullmatch(text))
            self._fresh = self._fresh and text.isspace()

    def _mark(self, mark: str) -> None:
        """Follow where code starts and ends."""
        if self._doubted or self._hiding:
            pass
        elif mark == "\n":
            return self._end_line()
        elif self._fence:
            if self._in_margin and mark.startswith(self._fence):
                self._fence = ""
        elif mark == self._ticks:
            self._shown += self._held
            self._held, self._ticks = [], ""
        elif not self._ticks and (mark[0] == "`" or self._in_margin):
            self._ticks, self._ticks_in_margin = mark, self._in_margin
        return self._text(mark)

    def _end_line(self) -> None:
        if self._held:
            self._held.append("\n")
            self._rescan()
            return
        if len(self._ticks) >= 3 and self._ticks_in_margin:
            self._fence = self._ticks
        self._shown.append("\n")
        self._ticks, self._before, self._in_margin = "", "", True

    def _rescan(self) -> None:
        """The backtick was never closed, so the tag after it counts."""
        held, self._held, self._ticks = self._held, [], ""
        self._scan("".join(held))

    def _tag(self, tag: Tag) -> None:
        while self._doubted and tag.role is not Role.CITATION:
            self._judge(self._doubted, tag)
        if self._hiding and not _QUOTING.match(self._latest):
            self._hidden_tag(self._hiding, tag)
        elif self._hiding or self._doubted or self._fence:
            self._text(tag.text)
        elif self._ticks:
            self._held.append(tag.text)
        elif tag.role is Role.CITATION:
            self._text(tag.shown)
        elif self._is_text(tag):
            self._keep(tag)
        elif self._is_certain(tag):
            self._obey(tag)
        else:
            self._doubted = tag

    def _is_text(self, tag: Tag) -> bool:
        """Whether the tag's place alone shows that it belongs to the answer."""
        if tag.closing:
            return tag.name in self._mentioned or (tag.common and tag.role in _HIDING)
        if tag.name == "json" and tag.role is Role.CALL:
            return bool(self._before.strip())
        first = Role.ANSWER if self._reasoned else Role.REASONING
        return tag.common and not (self._fresh and tag.role is first)

    def _is_certain(self, tag: Tag) -> bool:
        """Whether the tag is in use whatever follows it."""
        if tag.closing or tag.role in (Role.END, Role.OTHER):
            return not in_sentence(self._before)
        return tag.role is Role.ANSWER and self._fresh

    def _judge(self, tag: Tag, following: Tag | None) -> None:
        """Decide whether the doubted tag was in use, and read on from it."""
        after, self._after, self._doubted = "".join(self._after), [], None
        closed = bool(following and following.closing and following.role is tag.role)
        # These may as well be a placeholder, unless their closing tag comes.
        needs_closing = tag.role is Role.ANSWER or (tag.role is Role.REASONING and tag.common)
        unproved = needs_closing and not (closed or tag.closing or tag.special)
        is_word = not closed and self._is_word(tag, after, following)
        if unproved or is_word or is_mentioned(self._before, after, closed=closed):
            self._keep(tag)
        else:
            self._obey(tag)
        self._latest = ""
        self._scan(after)

    def _is_word(self, tag: Tag, after: str, following: Tag | None) -> bool:
        """Whether an unclosed tag is a label or a placeholder, and no thought that was cut off."""
        if tag.role is not Role.REASONING or tag.closing:
            return False
        if following and not (following.common or following.role in (Role.REASONING, Role.END)):
            return False
        if tag.text.startswith("["):
            return after.startswith(" ")
        everyday = not tag.special and "think" not in tag.name
        return everyday and not self._fresh and not after[:1].isalnum()

    def _keep(self, tag: Tag) -> None:
        if not tag.closing:
            self._mentioned.add(tag.name)
        self._text(tag.text)

    def _obey(self, tag: Tag) -> None:
        ends_reasoning = tag.role is (Role.REASONING if tag.closing else Role.ANSWER)
        if ends_reasoning and not self._reasoned:
            self._shown.clear()
        if ends_reasoning or tag.role is Role.REASONING:
            self._reasoned = self._fresh = True
        if tag.role in _HIDING and not tag.closing:
            self._hiding, self._nested = tag, set()
            self._called = self._called or tag.role is Role.CALL
        self._mentioned.discard(tag.name)
        self._before = ""

    def _hidden_tag(self, opener: Tag, tag: Tag) -> None:
        if tag.role is Role.CALL and not (tag.closing or tag.common):
            self._weighed_call = True
        starts_answer = tag.role is Role.ANSWER and not (tag.closing or tag.common)
        if self._ends(opener, tag) or (starts_answer and tag.special):
            self._hiding, self._after = None, []
        elif starts_answer and opener.role is Role.REASONING:
            self._after = [""]
        else:
            self._text(tag.text)

    def _ends(self, opener: Tag, tag: Tag) -> bool:
        if opener.role is Role.OTHER_TURN:
            return False
        if tag.role is Role.END:
            return opener.special
        if tag.role is not opener.role:
            return False
        if not tag.closing:
            self._nested.add(tag.name)
            return False
        # Models close `<think>` with `</thinking>`, but the parts of a call have their own tags.
        misspelled = tag.role is Role.REASONING and not (tag.common or tag.name in self._nested)
        return tag.name == opener.name or misspelled

    def _recover_answer(self) -> None:
        """The reasoning was never closed, so its last `<final>` was not merely planned."""
        answer, self._after = "".join(self._after), []
        if not is_mentioned("", answer, closed=False):
            self._hiding = None
            self._scan(answer)


def _settled(text: str, start: int) -> int:
    """How much of the text reads the same whatever comes next."""
    if unfinished := UNFINISHED.search(text, max(start, len(text) - LONGEST)):
        return unfinished.start()
    if text.endswith(("`", "~")):
        run = len(text) - max(start, len(text.rstrip(text[-1])))
        return len(text) - run % 16
    return len(text)
