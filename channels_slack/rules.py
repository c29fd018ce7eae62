"""What Slack refuses in a message, and what it shows. It shares no logic with the channel."""

import html
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from channels_core.testing import Refusal

Json = Mapping[str, Any]

_PING = re.compile(r"<([!@][^<>|]+)")
_BARE_PING = re.compile(r"(?<!\w)@(channel|here|everyone)\b")
_TAGS = {"bold": "b", "italic": "i", "strike": "s", "code": "code"}
_CONTAINERS = {"rich_text_section": "div", "rich_text_quote": "blockquote"}
_CONTAINERS |= {"rich_text_preformatted": "pre"}


def refusal(error: str, status: int = 200) -> Refusal:
    """An error in the Web API's shape."""
    return Refusal(status, {"ok": False, "error": error})


def require(condition: object, otherwise: str = "invalid_blocks") -> None:
    """Refuse the request unless `condition` holds."""
    if not condition:
        raise refusal(otherwise)


def check_blocks(blocks: Sequence[Json]) -> None:
    """Refuse blocks that are malformed, or past a limit."""
    require(len(blocks) <= 50)
    require(sum(each["type"] == "table" for each in blocks) <= 1, "only_one_table_allowed")
    require(len(text_of(blocks)) <= 12_000, "msg_blocks_too_long")
    for block in blocks:
        match block["type"]:
            case "rich_text":
                _check_rich(block)
            case "table":
                require(0 < len(rows := block["rows"]) <= 100)
                require(0 < len(rows[0]) <= 20 and {*map(len, rows)} == {len(rows[0])})
                require(len(block.get("column_settings", ())) <= 20)
                require(len(text_of([block])) <= 10_000)
                for cell in (cell for row in rows for cell in row):
                    _check_rich(cell) if cell["type"] == "rich_text" else require(cell["text"])
            case "actions":
                ids = [each["action_id"] for each in block["elements"]]
                require(0 < len({*ids}) == len(ids) <= 25)
                for each in block["elements"]:
                    _check_control(each)
            case "section":
                require(0 < len(block["text"]["text"]) <= 3000)
            case kind:
                require(kind == "divider")


def _check_rich(block: Json) -> None:
    require(block["elements"])
    for container in block["elements"]:
        require(container["type"] in _CONTAINERS and container["elements"])
        for each in container["elements"]:
            require(each["type"] != "text" or each["text"])
            require(each["type"] != "link" or re.match(r"\w+:\S", each["url"]))
            require({*each.get("style", ())} <= {*_TAGS})


def _check_control(control: Json) -> None:
    if control["type"] == "button":
        require(0 < len(control["text"]["text"]) <= 75 and "description" not in control)
        require(len(control.get("value", "")) <= 2000 and len(control.get("url", "")) <= 3000)
        return
    require(control["type"] == "static_select" and 0 < len(control["options"]) <= 100)
    require(0 < len(control["placeholder"]["text"]) <= 150)
    for option in control["options"]:
        labels = (option[key]["text"] for key in ("text", "description") if key in option)
        require(all(0 < len(each) <= 75 for each in labels) and 0 < len(option["value"]) <= 150)


def pings(params: Json) -> list[str]:
    """Whom a message would notify, such as "!channel" or "@U123"."""
    texts = [params.get("text", ""), params.get("initial_comment", "")]
    found = []
    for each in _walk(params.get("blocks", ())):
        if each.get("type") == "broadcast":
            found.append(f"!{each['range']}")
        elif each.get("type") in ("user", "usergroup"):
            found.append(f"@{each[each['type'] + '_id']}")
        elif each.get("type") == "mrkdwn":
            texts.append(each["text"])
            found += [] if each.get("verbatim") else _BARE_PING.findall(each["text"])
    if params.get("link_names") or params.get("parse") == "full":
        found += _BARE_PING.findall(texts[0])
    return found + _PING.findall(" ".join(texts))


def text_of(blocks: Sequence[Json]) -> str:
    """What the blocks say, with each link's address after its label."""

    def line(node: Json) -> str:
        if isinstance(node.get("text"), Mapping):
            return line(node["text"])
        if "rows" in node:
            return "\n".join(" | ".join(line(cell).strip() for cell in row) for row in node["rows"])
        if "elements" in node:
            return ("\n\n" if node["type"] == "rich_text" else "").join(map(line, node["elements"]))
        text, url = node.get("text", ""), node.get("url")
        return f"{text} ({url})" if url and url != text else text

    return "\n\n".join(line(each) for each in blocks if each["type"] != "actions")


def to_html(node: Json) -> str:
    """A block as the app shows it. Only a web address becomes a link."""
    kind, inner = node["type"], "".join(map(to_html, node.get("elements", ())))
    if kind == "table":
        aligns = [each.get("align") for each in node.get("column_settings", ())] + [None] * 20
        cells = ['<td class="number">' if each == "right" else "<td>" for each in aligns]
        rows = (
            "".join(f"{td}{to_html(cell)}</td>" for td, cell in zip(cells, row, strict=False))
            for row in node["rows"]
        )
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        return f'<div class="prose"><div class="scrolls"><table>{table}</table></div></div>'
    if kind in _CONTAINERS:
        return f"<{_CONTAINERS[kind]}>{inner}</{_CONTAINERS[kind]}>"
    if kind in ("rich_text", "actions"):
        return inner if kind == "rich_text" else ""
    shown = html.escape(text_of([{**node, "url": None}]))
    for style in node.get("style", ()):
        shown = f"<{_TAGS[style]}>{shown}</{_TAGS[style]}>"
    if kind == "link" and node["url"].startswith(("http://", "https://")):
        return f'<a href="{html.escape(node["url"])}" rel="noreferrer" target="_blank">{shown}</a>'
    return shown


def check_manifest(text: str) -> Json:
    """The manifest, unless it asks for events that it has no scope or address for."""
    manifest: Json = json.loads(text)
    events = manifest["settings"]["event_subscriptions"]
    for name in ("event_subscriptions", "interactivity"):
        if not manifest["settings"][name]["request_url"].startswith("https://"):
            errors = [{"pointer": f"/settings/{name}/request_url", "message": "Must be HTTPS"}]
            raise Refusal(200, {"ok": False, "error": "invalid_manifest", "errors": errors})
    needed = {
        "app_mentions:read" if each == "app_mention" else f"{each.partition('.')[2]}:history"
        for each in events["bot_events"]
    }
    valid = needed <= {*manifest["oauth_config"]["scopes"]["bot"]}
    valid &= 0 < len(manifest["display_information"]["name"]) <= 35
    require(valid, "invalid_manifest")
    return manifest


def _walk(value: Any) -> Iterator[Json]:
    if isinstance(value, Mapping):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _walk(each)
