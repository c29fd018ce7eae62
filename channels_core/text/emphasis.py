"""Deciding which `*`, `_` and `~` are markers, and which are characters that the writer meant.

CommonMark's flanking rules show 2*3*4 as 234 and leave bold next to Chinese punctuation unread.
Here a marker opens at the start of a word and closes at the end of one, and what they enclose has
to be more than punctuation.
"""

import re
from dataclasses import dataclass

from channels_core.text.characters import in_word

_MASKED = re.compile(r"(?!-$|\.\.\.$)[\s*_~.,:;/\\#@()\[\]-]{1,8}")
_NAME_GOES_ON = re.compile(r"[./@-]\w|[/(=]")
_DUNDER = re.compile(r"__(?:[a-z][a-z0-9_]{0,40}|[A-Z][A-Z0-9_]{1,40})__")
_PRIVATE_NAME = re.compile(r"_++[a-zA-Z0-9]++(?:_[a-zA-Z0-9]++)++(?!_)")
_GLOB_GOES_ON = re.compile(r"/|\.\w")
_PARTNERS = {1: (1, 3), 2: (2, 3), 3: (1, 2, 3)}
_MASK_GOES_ON = re.compile(r"@|[.-]\w")
_GLOB_OR_DIAL_CODE = re.compile(r"(?:\.\w++|#?\d++#)(?!\*)|\.\*")
_PART_OF_WORD = re.compile(r"\*\*[^\W\d_]{2,40}\*\*")
_POWER = re.compile(r"[\d(-]|[a-z]\b")
_FACTOR_BEFORE, _FACTOR_AFTER = re.compile(r"(?<=[\d)] \*)"), re.compile(r"\* [\d(]")
_FACTOR = re.compile(r"(?:[^a-zA-Z]|\b[a-zA-Z]\b){1,80}+", re.ASCII)
_MASKED_NUMBERS = re.compile(r"\d{3,}+[.,;]? .{0,200}\d", re.DOTALL)
# Bold with a space inside a marker. A power has spaces there too.
_PADDED = re.compile(
    r"(?<![^\s(:])\*\*(?P<left> *+)(?=[^*\n]{0,200}?[^\W_])(?P<text>[^*\n]{0,200}[^*\s])"
    r"(?P<right> *+)\*\*(?!\*)"
)
_BOLD_GOES_ON = re.compile(r"[^*\n]{0,200}+(?<=[^\s(])\*\*")


def keeps_stars(source: str, start: int, end: int) -> bool:
    """Whether single stars around this text are text: `2 *3* 4`, `*5678 and 12*`, `/*x*/`."""
    if source[start - 2 : start] == "/*" and source[end : end + 2] == "*/":
        return source[start - 3 : start - 2] != "*"
    if _FACTOR_BEFORE.match(source, start) and _FACTOR_AFTER.match(source, end):
        return bool(_FACTOR.fullmatch(source, start, end))
    return bool(_MASKED_NUMBERS.fullmatch(source, start, end))


@dataclass(slots=True)
class _Opener:
    piece: int
    end: int
    length: int


class Emphasis:
    """Pairs the runs of markers in one paragraph, in linear time."""

    def __init__(self, source: str, *, mrkdwn: bool) -> None:
        self._source = source
        self._mrkdwn = mrkdwn
        self._openers: list[tuple[str, _Opener]] = []
        self._by_run: dict[str, list[_Opener]] = {}
        # In a formula, a star between Chinese words multiplies them too.
        self._has_formula = "=" in source
        self._padded: re.Match[str] | None = None

    def pair(self, start: int, end: int, pieces: list[str]) -> list[tuple[int, str]]:
        """Take the run that is the last of `pieces`; give the piece and marker of each it closes.

        Markers that find a partner are taken out of `pieces`.
        """
        marker, length = self._source[start], end - start
        opens, closes = self._roles(start, end)
        closed: list[tuple[int, str]] = []
        while (
            closes and length and self._openers and (opener := self._opener(marker, length, start))
        ):
            while self._pop() is not opener:
                pass
            single = marker * opener.length == marker * length == "*" and not (
                self._mrkdwn or closed
            )
            if single and keeps_stars(self._source, opener.end, start):
                return []
            used = min(length, opener.length, 2)
            length -= used
            opener.length -= used
            pieces[opener.piece], pieces[-1] = marker * opener.length, marker * length
            if opener.length:
                self._push(marker, opener)
            opens = False
            if (
                self._padded
                and self._padded.end() == end
                and self._source[end : end + 1] in " \n:.,;!?)"
            ):
                pieces[-2] = pieces[-2].rstrip(" ")
            closed.append((opener.piece, marker * used))
        if opens:
            self._push(marker, _Opener(len(pieces) - 1, end, length))
        return closed

    def resume(self, end: int) -> int:
        """Where the text goes on after the run that ends here: past the space of `** Label**`."""
        padded = self._padded
        return padded.start("text") if padded and padded.start("left") == end else end

    def _opens_padded(self, start: int) -> bool:
        source = self._source
        match = None if self._mrkdwn or self._by_run.get("**") else _PADDED.match(source, start)
        if not match or not (match["left"] or match["right"]):
            return False
        text, starts_line = match["text"], source[start - 1 : start] in ("", "\n")
        starts_phrase = starts_line or (text[0].isupper() and len(text) > 1)
        after = source[match.end() : match.end() + 1]
        if match["right"]:
            meant = starts_phrase and not _BOLD_GOES_ON.match(source, match.end())
            meant = meant and not (after.islower() and text.islower())
        else:
            meant = starts_phrase or not (after.isalnum() or after == "(")
        self._padded = match if meant else None
        return meant

    def _roles(self, start: int, end: int) -> tuple[bool, bool]:
        source = self._source
        run = source[start:end]
        if self._padded and self._padded.end() == end:
            return False, True
        if run == "**" and self._opens_padded(start):
            return True, False
        before, after = source[start - 1 : start] or "\n", source[end : end + 1] or "\n"
        opens = not (after.isspace() or after in ",;)]}" or in_word(before))
        closes = not (before.isspace() or before in "([{（「『【")
        if before == after and before in "\"'^#-":  # quoted, or the middle of a face or a code
            return False, False
        if run[0] == "_":
            opens = opens and not (before.isalnum() or before in "/\\.=@#$-")
            opens = opens and not _DUNDER.match(source, start)
            opens = opens and (self._mrkdwn or not _PRIVATE_NAME.match(source, start))
            closes = closes and not (after.isalnum() or _NAME_GOES_ON.match(source, end))
        elif before == "/" and _GLOB_GOES_ON.match(source, end):
            return False, False
        elif len(run) == 1:
            if self._has_formula and before.isalnum() and after.isalnum():
                return False, False
            opens = opens and before not in ")]%"
            opens = opens and not (before == "." and not source[start - 2 : start - 1].strip())
            if not self._mrkdwn:  # nor does the star of a pattern, or the end of a comment
                opens = opens and not (before == "." and after.isascii() and not after.isupper())
                closes = closes and not (before == "." and source[start - 2] in "(\"'^")
                opens = opens and after != "?" and source[end : end + 2].rstrip() != "/"
            opens = opens and (self._mrkdwn or not _GLOB_OR_DIAL_CODE.match(source, end))
            closes = closes and not (in_word(after) or (after in "($" and before not in ".:!?"))
        elif run == "**":
            if before in ")]" and _POWER.match(source, end):
                return False, not after.isdigit()
            opens = opens or bool(before.isalpha() and _PART_OF_WORD.match(source, start))
            # A slip that models make: **Total: **5
            closes = closes or (before == " " and (after == "\n" or source[start - 2] == ":"))
            closes = closes and not (after.isdigit() and (before.isdigit() or before == "-"))
        elif run == "***":
            closes = closes and not (after.isdigit() or _MASK_GOES_ON.match(source, end))
        return opens, closes

    def _opener(self, marker: str, length: int, start: int) -> _Opener | None:
        """The nearest opener of the same length, or else of three, which is a one and a two."""
        found = [
            stack[-1] for each in _PARTNERS[length] if (stack := self._by_run.get(marker * each))
        ]
        if not found:
            return None
        opener = max(found, key=lambda each: each.piece) if length == 3 else found[0]
        # Stars around mere punctuation are a mask or a pattern, as in **/** and *.*.
        masked = _MASKED.fullmatch(self._source, opener.end, start)
        return None if masked and not (self._mrkdwn and length == 1) else opener

    def _push(self, marker: str, opener: _Opener) -> None:
        run = marker * opener.length
        self._openers.append((run, opener))
        self._by_run.setdefault(run, []).append(opener)

    def _pop(self) -> _Opener:
        return self._by_run[self._openers.pop()[0]].pop()
