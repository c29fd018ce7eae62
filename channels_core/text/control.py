"""The control tags of chat templates, which reach an answer when a server fails to parse them.

Each family of models spells them differently, but from the same few words. So a tag is found by
its shape, and its words say what it is for.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto


class Role(Enum):
    """What a tag encloses, or is."""

    REASONING = auto()
    CALL = auto()
    """A tool call, or a result that the model made up."""
    OTHER_TURN = auto()
    """A turn that the model goes on to write for someone else."""
    ANSWER = auto()
    END = auto()
    CITATION = auto()
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class Tag:
    """One control tag, as it was written and as it is meant."""

    text: str
    role: Role
    name: str = ""
    """The same for an opening tag and its closing one."""
    closing: bool = False
    special: bool = False
    """Whether it is spelled as nothing but a template's token is: `<|end|>`, unlike `<final>`."""
    common: bool = False
    """Whether ordinary XML has this name too, so that only its place shows it to be ours."""
    shown: str = ""
    """The words of the answer that it holds."""


_HEADER = (
    r"(?:<\|(?:start|channel|constrain|open|close|im_start|turn|start_header_id|start_of_role)\|?>"
    r"|<start_of_turn>)"
)
_LABEL = (
    r"(?:assistant|model|user|system|tools?|analysis|commentary|final|thought|think|response"
    r"""|message|json)(?: [a-z]{1,9}=[\w."-]{1,64}){0,2}(?: json)?"""
)
_HEADER_END = r"<\|(?:message|sep|end_header_id|end_of_role|im_sep)\|>"
_NAME = r"[\w:.|｜▁-]"
_CITATION = (
    r"【(?:[^【】†`\n]{0,40}†[^【】`\n]{0,200}|\d{1,4}:\d{1,4}|turn\d\w{1,40})】"
    r"|\ue200(?:[^\ue200\ue201\n]{0,400}\ue201|[\w\ue202]{0,400})|[\ue201-\ue206]"
    r"|(?::contentReference)?\[oaicite:\d{1,4}\](?:\{index=\d{1,4}\})?"
    r"|\[cite(?:: ?[\d, -]{1,60}|_start|_end)\]"
    r"|(?<![a-zA-Z])(?:file)?cite(?:turn\d{1,3}[a-z]{1,12}\d{1,3}){1,20}"
)
_JSON_CALL = (
    r'\[?\s{0,9}\{\s{0,9}(?:"type": ?"function",\s{0,9})?'
    r'"name": ?"[\w.-]{1,64}",\s{0,9}"(?:arguments|parameters)":'
)
TAG = (
    rf"(?P<header>{_HEADER}(?:{_LABEL})?)(?:{_HEADER_END})?"
    rf"|(?:\]<\]minimax\[>\[)?<(?P<angled>/?{_NAME}{{1,80}})"
    r"(?P<attributes>(?: [\w-]{1,32})?=[^<>`\n]{1,200})?>"
    r"|\[(?:/?THINK(?:ING)?|(?:/|END_)?TOOL_(?:CALLS?|REQUEST)|(?:BEGIN|END) FINAL RESPONSE)\]"
    r"|◁/?think▷|\[e~\["
    # What is left of `<|channel|>analysis` and its end where a server has dropped the tokens.
    r"|(?<![a-zA-Z])(?P<bare>analysis(?=[A-Z])|assistantfinal)"
    rf"|(?P<citation>{_CITATION})|(?P<json>(?=[\[{{]){_JSON_CALL})"
)
"""The shape of a tag. Ordinary HTML has it too, so `read_tag` decides."""

LONGEST = 512
"""No tag has more characters."""

_SIGNS = ("◁", "【", "THINK", "TOOL_", "FINAL R", "[e~[", "cite", "assistantfinal", '"name"')
_ANGLE = re.compile(r"<[/\w|｜]")
_PRIVATE = re.compile("[\ue200-\ue206]")


def _starts(*words: str) -> str:
    return "|".join(re.escape(word[:end]) for word in words for end in range(1, len(word) + 1))


UNFINISHED = re.compile(
    rf"""(?:{_HEADER}[\w .="-]{{0,200}}(?:<\|?\w{{0,16}}\|?)?"""
    rf"|(?:\]<\]minimax\[>\[)?</?{_NAME}{{0,80}}(?: [\w-]{{0,32}})?(?:=[^<>`\n]{{0,200}})?"
    rf"|{_starts(']<]minimax[>[', '[e~', '◁think', '◁/think', '[oaicite', '[cite_start')}"
    rf"|{_starts('[cite_end', ':contentReference[oaicite')}|\[[A-Z/][A-Z_ ]{{0,20}}"
    r"|(?::contentReference)?\[(?:oai)?cite[\w:, -]{1,64}(?:\](?:\{[\w=]{0,10})?)?"
    rf"|(?<![a-zA-Z])(?:{_starts('analysis', 'assistantfinal', 'citeturn', 'fileciteturn')}"
    r"|(?:file)?citeturn\w{1,480})"
    r"|【[^【】`\n]{0,241}|\ue200[^\ue200\ue201\n]{0,400}"
    r'|(?:\[\s{0,9})?\{\s{0,9}(?:"[\w\s":,.-]{0,140})?|\[\s{0,9}'
    r")\Z"
)
"""An end of a text that more text could turn into a tag, or into a longer one."""

_BRACKETING = frozenset({"begin", "start", "open", "end", "close", "suffix", "prefix", "of"})
_CLOSING = frozenset({"end", "close", "suffix"})
# Each pattern is searched in a tag's words, joined by spaces. The first that is found decides.
_ROLES = {
    Role.CALL: r"\b(?:dsml|(?:tool|function) ?(?:calls?|use|code|request|response|results?))\b",
    Role.REASONING: r"(?:think(?:ing)?|\bthoughts?|\breasoning|\bscratchpad|\bmonologue)\b",
    Role.ANSWER: r"^final(?: answer| response)?$",
    Role.END: r"^(?:(?:seed )?eos|(?:start|end) of turn)$",
}
_SPECIAL_ROLES = {
    Role.CALL: r"\b(?:to|tools|action|invoke|python tag)\b",
    Role.REASONING: r"\b(?:analysis|commentary|inner)\b|^channel$",
    Role.ANSWER: r"\b(?:final|response|solution|answer|content text)\b",
    Role.OTHER_TURN: r"\b(?:user|system|tool|observation)\b",
    Role.END: r"\b(?:end\w*|eo[tms]|return|call|turn)\b",
    Role.OTHER: "",
}
_COMMON_ROLES = {
    Role.CALL: r"^(?:\w+ )?invoke$|^function$",
    Role.REASONING: r"^(?:analysis|reflection)$",
    Role.ANSWER: r"^(?:answer|response|output)$",
    Role.OTHER: r"^s$",
}
_ENTITY_NAME = re.compile(r'\ue200entity\ue202\["[^"]*", ?"([^"]*)"')


def may_hold_tag(text: str) -> bool:
    """A quick test, which most answers fail."""
    if any(map(text.__contains__, _SIGNS)) or (not text.isascii() and _PRIVATE.search(text)):
        return True
    shapes = (re.compile(TAG).match(text, angle.start()) for angle in _ANGLE.finditer(text))
    return "<" in text and any(map(read_tag, filter(None, shapes)))


def read_tag(match: re.Match[str]) -> Tag | None:
    """What a match of `TAG` means, or None if it is no control tag."""
    text = match[0]
    if match["citation"]:
        entity = _ENTITY_NAME.match(text)
        return Tag(text, Role.CITATION, shown=entity[1] if entity else "")
    if match["json"]:
        return Tag(text, Role.CALL, "json", common=True)
    if match["bare"]:
        return Tag(text, Role.REASONING, "bare", closing=text != "analysis", common=True)
    if text == "[e~[":
        return Tag(text, Role.END, special=True)
    spelling = match["header"] or match["angled"] or text
    piped = "|" in spelling or "｜" in spelling
    special = bool(match["header"]) or not match["angled"] or piped
    if piped and not (match["header"] or _is_token(spelling)):
        return None
    words = re.findall("[a-z]+", spelling.lower())
    # Gemma closes `<|name>` with `<name|>`.
    mirrored = piped and not match["header"] and spelling[0].isalpha()
    closing = "/" in spelling or mirrored or not _CLOSING.isdisjoint(words)
    name = " ".join(word for word in words if word not in _BRACKETING)
    role = _role(_ROLES, words) or (_role(_SPECIAL_ROLES, words) if special else None)
    if role is Role.REASONING and words == ["channel"] and not mirrored:
        role = Role.OTHER
    if role:
        return Tag(text, role, name, closing, special)
    role = _role(_COMMON_ROLES, words)
    named = role is Role.CALL and (match["attributes"] or "").startswith(("=", " name="))
    return Tag(text, role, name, closing, common=not named) if role else None


def _is_token(spelling: str) -> bool:
    """Whether the pipes are a template's, and not an operator or a choice such as `<yes|no>`."""
    return bool(
        re.fullmatch(r"/?[|｜]+DSML.*|/?[|｜]/?[^\W\d][\w▁.:-]{2,}[|｜]?|\w{4,}\|", spelling)
    )


def _role(patterns: dict[Role, str], words: list[str]) -> Role | None:
    phrase = " ".join(words)
    return next((role for role, each in patterns.items() if re.search(each, phrase)), None)
