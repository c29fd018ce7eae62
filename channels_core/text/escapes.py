"""Deciding which backslashes are markdown's escapes, and which belong to a path or a pattern."""

import re

# A dot needs no escape inside a word, so there it is a hidden folder or a pattern.
_ANY = re.compile(r"(?<!¯)\\(?!\.[a-zA-Z\[(])([!-/:-@\[-`{-~])|(?<! )\\(\n)")
_AFTER_ROOT = re.compile(r"(?:(?<=\b[A-Z]:)|(?<=[A-Za-z]{2}%))(?!\\\\).*")
# No writer of markdown escapes these, but programs do. And alone, an escape is being spoken of.
_LITERAL = re.compile(
    r"""\\[\\"'/{},;:?@^]|\\\$[a-zA-Z{(]|(?<=["'])\\.["']|(?<=\w )\\[.$()\[\]](?= [^\W\d])"""
    r"|\\[\[(](?=\s)|(?<=\s)\\[\])]"  # of a formula that is cut short
)
_PATTERN = re.compile(r"(?<!\\)(?:\^|\][*+{]|\.[*+](?!\*|$)|\(\?)|\\[a-zA-Z]|\bs/|/\\[.(]|\([\"'/]")
_PRICE = re.compile(r"""\\\$\d++(?![}"'])""")
_ESCAPED_STOP = re.compile(r"\\[.!](?!\S)")
_REST_OF_WORD = re.compile(r"\S*")


class Escapes:
    """Reads the backslashes of one paragraph, from left to right."""

    def __init__(self, source: str, *, mrkdwn: bool) -> None:
        self._source = source
        self._mrkdwn = mrkdwn
        # Some models escape every stop, as Telegram's MarkdownV2 asks. Else `1\.0` is a pattern.
        self._escapes_stops = bool(_ESCAPED_STOP.search(source))
        self._path_end = 0
        self._word_end = 0
        self._in_pattern = False

    def note_path(self, start: int) -> None:
        """A path from C: or %HOME% may have spaces, so it can go on to the end of the line."""
        if start >= self._path_end and (match := _AFTER_ROOT.match(self._source, start)):
            self._path_end = match.end()

    def read(self, start: int) -> str | None:
        """What this backslash and the next character stand for, if they go together."""
        source, match = self._source, _ANY.match(self._source, start)
        if not match:
            return None
        if self._mrkdwn:  # our own `escape` wrote it
            return match[1] or match[2]
        if _PRICE.match(source, start):
            return "$"
        if start < self._path_end and not source[start - 1].isspace():
            return None
        if match[1] == "." and source[start + 2 : start + 3].isdigit() and not self._escapes_stops:
            return match[0]
        if _LITERAL.match(source, start) or self._is_pattern(start):
            return match[0]
        return match[1] or match[2]

    def _is_pattern(self, start: int) -> bool:
        """Whether the word around this place is a regular expression, or a piece of a program."""
        if start >= self._word_end:
            source = self._source
            first = max(self._word_end, *(source.rfind(s, self._word_end, start) for s in " \n"))
            rest = _REST_OF_WORD.match(source, start)
            self._word_end = rest.end() if rest else start
            self._in_pattern = bool(_PATTERN.search(source, first, self._word_end))
        return self._in_pattern
