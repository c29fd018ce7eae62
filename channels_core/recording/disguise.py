"""A webhook body with its secrets removed, and made-up names, numbers and ids.

Every string is replaced unless its key is known to hold structure or what was said, so a field
that a platform adds tomorrow is hidden too. The same value and key give the same replacement.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from channels_core.messages import Inbound, Message

_SECRET = re.compile(
    r"api_?key|token|secret|password|.key$|key.+hash|sha256|thumbnail|base64|sidecar|waveform", re.I
)
_STRUCTURE = re.compile(
    r"object|field|event|status|(.*_|mime|message|sub)?[tT]ype|messaging_product|addressingMode"
    r"|.*[tT]imestamp(Ms)?|date_time|language(_code)?|currency|emoji|item_price|quantity"
    r"|(.*_)?ts|action_id|command"
    r"|(Sms|Message)Status|(Message|OptOut)Type|MediaContentType\d|ErrorCode|NumMedia|Forwarded"
)
_SAID = {"text", "body", "Body", "caption", "conversation", "question", "callback_data"}
_IDENTIFIES = re.compile(r"(ids?|phone|number)$|^(from|to)$", re.I)
_COUNTERS = {"update_id", "message_id", "message_thread_id"}
_PLACE = re.compile(r"latitude|longitude", re.I)

_KIND_OF_ID = re.compile(
    r"((?:whatsapp:)?(?:wamid\.|[A-Z]{2}\.(?:ENT\.)?|[CDGUW](?=[A-Z0-9]{8,12}$))?)"
    r"(.*?)(@lid|@g\.us|@s\.whatsapp\.net)?",
    re.S,
)
_WORD = re.compile(r"[^\W_]+")
_PHONE = r"\+\d[\d ().-]{6,20}\d|\d{10,}"
_MENTIONED = r"(?<=<[@#])[A-Z0-9]+"
_ADDRESS = r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"


def disguise(body: dict[str, Any], events: Sequence[Inbound], key: bytes) -> Any:
    """`events` are what the channel read in `body`."""
    return _Disguise([each for each in events if isinstance(each, Message)], key).value(body, "")


class _Disguise:
    def __init__(self, messages: Sequence[Message], key: bytes) -> None:
        self._key = key
        taps = [each.tap for each in messages if each.tap]
        self._chosen = {text for tap in taps for text in (tap.value, tap.label)}
        names = " ".join(f"{m.sender.name or ''} {m.sender.username or ''}" for m in messages)
        self._names = {name for name in re.findall(r"\w+", names) if len(name) > 2}

    def value(self, value: Any, name: str, within: str = "") -> Any:
        match value:
            case {"is_bot": True, "username": _}:  # A group calls the bot by its real name.
                return value
            case {"type": "emoji", "unicode": _}:  # The text refers to it by its name.
                return value
            case dict():
                kept = (key for key in value if not _SECRET.search(key))
                return {key: self.value(value[key], key, name) for key in kept}
            case list():
                return [self.value(each, name, within) for each in value]
            case bool() | None:
                return value
            case _ if _PLACE.search(name):
                return 0.0
            case int() if _IDENTIFIES.search(name) and name not in _COUNTERS:
                return int(self._identity(str(value)))
            # A form's answers, with its token; or a whole event, posted as a form's one field.
            case str() if name.endswith(("_json", "Json")) or (name, within) == ("payload", ""):
                with suppress(ValueError):
                    return json.dumps(self.value(json.loads(value), ""), ensure_ascii=False)
                return self._identity(value)
            case str() if not _STRUCTURE.fullmatch(name):
                link = name == "url" and within.endswith("entities")
                said = link or name in _SAID or value in self._chosen
                return self._said(value) if said else self._identity(value)
        return value

    def _said(self, text: str) -> str:
        """Each replacement is as long as the original, since formatting is given by offsets."""
        text = re.sub(_MENTIONED, lambda found: self._identity(found[0]), text)
        text = re.sub(_ADDRESS, lambda found: self._words(found[0]), text)
        text = re.sub(_PHONE, lambda found: self._phone(found[0]), text)
        return re.sub(r"\w+", lambda m: self._words(m[0]) if m[0] in self._names else m[0], text)

    def _identity(self, text: str) -> str:
        if re.fullmatch(_PHONE, text):
            return self._phone(text)
        prefix, rest, suffix = _KIND_OF_ID.fullmatch(text).groups("")  # type: ignore[union-attr]
        # Short numbers grow, or two of them might become one.
        return prefix + self._words(rest, digits=10) + suffix

    def _phone(self, text: str) -> str:
        real = re.sub(r"\D", "", text)
        made_up = iter(self._word(real, 10))
        return re.sub(r"\d", lambda _: next(made_up), text)

    def _words(self, text: str, *, digits: int = 0) -> str:
        return _WORD.sub(lambda found: self._word(found[0], digits), text)

    def _word(self, word: str, digits: int) -> str:
        size = len(word.encode("utf-16-le")) // 2
        if word.isdecimal():
            alphabets = ["123456789"] * max(size, digits)
        elif word.isalpha():
            alphabets = [("bdfgklmnprstvz", "aeiou")[at % 2] for at in range(size)]
        else:
            alphabets = ["abcdefghijklmnopqrstuvwxyz0123456789"] * size
        noise = hashlib.shake_256(self._key + word.encode()).digest(len(alphabets))
        made_up = "".join(each[n % len(each)] for each, n in zip(alphabets, noise, strict=True))
        return made_up.capitalize() if word[0].isupper() else made_up
