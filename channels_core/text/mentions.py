"""Telling a tag that a sentence speaks of from one that is in use."""

import re

_NOUNS = (
    r"(?:tag|block|token|element|marker|delimiter|section|prefix|etiqueta|balise|marcador|bloco"
    r"|тег)s?\b"
)
_QUOTE = r"""(?<!\S)(?:["'“‘«(]|\*\*?)\Z"""
_IN_SENTENCE = re.compile(rf"(?:[^\W\d],? |[\u3040-\u9fff])\Z|{_QUOTE}")
_NAMED = re.compile(rf" {_NOUNS}| ?(?:标签|标记|タグ|태그)")
_QUOTE_OR_PAIR = re.compile(r"""["'”’»)*]+\s| ?(?:\.\.\.|…|,|/|and|or|[ye]|et|und|и|和) ?\Z""")
# What no thought starts with: the end of a clause, or a word that carries one on.
_GOES_ON = re.compile(
    r"""[.,;:!?"'”’»)*]+(?!\S)|[。，、]| (?:to|at|in|on|for|as|is|are|and|or|with|before|after"""
    r"|which|when|instead|means|marks|para|antes|pour|avant|und|для)\b"
)
_INTRODUCED = re.compile(
    rf"\b(?:{_NOUNS}|an?|the|in|inside|with|between|like|called|uses?|writes?|emits?|outputs?) \Z",
    re.IGNORECASE,
)
_LEADS_ON = re.compile(r" (?:and|or|with|then|[ey]|ou?|co[mn]) \Z")
_LOWER_CASE = re.compile(r" [a-zà-ÿа-я]")


def in_sentence(before: str) -> bool:
    """Whether a tag after this text is inside a sentence."""
    return _IN_SENTENCE.search(before) is not None


def is_mentioned(before: str, after: str, *, closed: bool) -> bool:
    """Whether a tag is spoken of. `after` runs to the next tag, which may have `closed` it."""
    if _NAMED.match(after):
        return True
    if not in_sentence(before):
        return False
    if _QUOTE_OR_PAIR.match(after):
        return True
    introduced = _INTRODUCED.search(before) and _LOWER_CASE.match(after)
    return not closed and bool(introduced or _GOES_ON.match(after))


def is_html_mentioned(before: str, after: str) -> bool:
    """As `is_mentioned`. An element in use hugs its text, so a space is a sign of a sentence."""
    spaced = after.startswith(" ")
    leads_on = spaced and _LEADS_ON.search(after[-8:])
    return bool(leads_on) or is_mentioned(before, after, closed=not spaced)
