"""Telegram's own checks of a message, from TDLib's offline calls."""

import json
import re

import tdjson

_TYPES = {
    "bold": "Bold",
    "italic": "Italic",
    "strikethrough": "Strikethrough",
    "code": "Code",
    "pre": "Pre",
    "blockquote": "BlockQuote",
    "text_link": "TextUrl",
}


def _execute(request):
    return json.loads(tdjson.td_execute(json.dumps(request).encode()))


_execute({"@type": "setLogVerbosityLevel", "new_verbosity_level": 0})


def covered(part, *types):
    """The text of each entity of these types."""
    units = part.text.encode("utf-16-le")
    return [
        units[2 * entity["offset"] : 2 * (entity["offset"] + entity["length"])].decode("utf-16-le")
        for entity in part.entities
        if entity["type"] in types
    ]


def assert_accepted(part, limit=4096):
    """The part is within Telegram's limits, and keeps its links once Telegram has repaired it."""
    links = [entity["url"] for entity in part.entities if "url" in entity]
    assert part.text.strip()
    assert len(part.text) <= limit
    assert len(part.entities) <= 100
    assert len(part.text) + sum(map(len, links)) < 9500
    entities = [
        {
            "offset": entity["offset"],
            "length": entity["length"],
            "type": {"@type": f"textEntityType{_TYPES[entity['type']]}", "url": entity.get("url")},
        }
        for entity in part.entities
    ]
    # This call would also read markdown in the text itself.
    text = re.sub(r"[*_~`|\[\]]", "x", part.text)
    result = _execute({"@type": "parseMarkdown", "text": {"text": text, "entities": entities}})
    assert result["@type"] == "formattedText", (result, part)
    assert len(result["entities"]) <= 100, part
    assert sum("url" in entity["type"] for entity in result["entities"]) == len(links), part
