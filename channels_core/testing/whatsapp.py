"""WhatsApp text as HTML that looks as it does in the app."""

import html
import re
from dataclasses import dataclass

from channels_core.testing.simulator import Sent

_TAGS = {"*": "b", "_": "i", "~": "s"}
_LITERAL = (
    r"```(?P<block>(?s:.+?))```|`(?P<code>[^`\n]+)`|(?P<url>https?://[^\s<>]*[^\s<>.,;:!?)*_~])"
)
# A marker touches its content, has no letter outside it, and closes on its own line.
_STYLED = r"(?<![^\W_])(?P<mark>[*_~])(?!(?P=mark))(?P<inner>\S(?:[^\n]*?\S)??)(?P=mark)(?![^\W_])"
_INLINE = re.compile(f"{_LITERAL}|{_STYLED}")
_BULLET = re.compile(r"(?s:```.+?```)|^(?P<margin>(?:> )?)[-*] ", re.MULTILINE)
_QUOTE = re.compile(r"(?s:```.+?```)|(?P<quote>(?:^> ?.*\n?)+)", re.MULTILINE)


@dataclass(frozen=True, slots=True, kw_only=True)
class WhatsAppSent(Sent):
    """A message that the simulated WhatsApp accepted."""

    @property
    def html(self) -> str:
        """The text as the app shows it."""
        return _to_html(self.text)


def _to_html(text: str) -> str:
    text = _BULLET.sub(lambda m: m[0] if m["margin"] is None else f"{m['margin']}• ", text)
    out, at = [], 0
    for match in _QUOTE.finditer(text):
        if quote := match["quote"]:
            inner = re.sub(r"(?m)^> ?", "", quote).removesuffix("\n")
            out += [_inline(text[at : match.start()]), f"<blockquote>{_inline(inner)}</blockquote>"]
            at = match.end()
    return "".join(out) + _inline(text[at:])


def _inline(text: str) -> str:
    out, at = [], 0
    for match in _INLINE.finditer(text):
        out.append(html.escape(text[at : match.start()]))
        at = match.end()
        if match["block"]:
            out.append(f"<pre>{html.escape(match['block'].strip(chr(10)))}</pre>")
        elif match["code"]:
            out.append(f"<code>{html.escape(match['code'])}</code>")
        elif url := html.escape(match["url"] or ""):
            out.append(f'<a href="{url}" rel="noreferrer" target="_blank">{url}</a>')
        else:
            tag = _TAGS[match["mark"]]
            out.append(f"<{tag}>{_inline(match['inner'])}</{tag}>")
    return "".join(out) + html.escape(text[at:])
