"""Message templates: the message that sends one, and the list of those that an account has."""

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from pywa.types.templates import BodyText, HeaderText, QuickReplyButton, URLButton

from channels_core.catalog import Template
from channels_core.channel import Listed, api_call
from channels_core.errors import BadRequest
from channels_core.messages import File, Option, Part
from channels_whatsapp import account
from channels_whatsapp.api import Api
from channels_whatsapp.outbound import unusual_png


def part(template: Template) -> Part:
    """The message that sends `template`. A header's file is uploaded as it is sent."""
    content: dict[str, Any] = {"name": template.name, "language": {"code": template.language}}
    if components := [*map(_in_small_letters, _components(template))]:
        content["components"] = components
    file = template.header if isinstance(template.header, File) else None
    if file and unusual_png(file):
        raise BadRequest(f"WhatsApp can't show {file.name} in a header. Save it as RGB or JPEG.")
    text = template.wording or template.note
    payload = {"type": "template", "template": content}
    return Part(payload, text, file, template=True, marketing=template.marketing)


async def listed(api: Api, number: str) -> list[Listed]:
    """Every template of the business account that owns `number`."""
    fields = "name,language,status,category,components"
    found = await account.owned(api, number, "/message_templates", fields)
    with api_call("WhatsApp"):
        return [_listed(each) for each in found]


def _components(template: Template) -> Iterator[dict[str, Any]]:
    if (header := template.header) and (kind := template.header_kind):
        # pywa's media headers can be filled in only by its own client.
        media = {} if isinstance(header, File) else {"link": header}
        if kind == "document":
            media["filename"] = _file_name(header)
        yield {"type": "header", "parameters": [{"type": kind, kind: media}]}
    texts: Any = ((HeaderText, template.title), (BodyText, template.parameters))
    for component, values in texts:
        if isinstance(values, Mapping):
            yield component.params(**values).to_dict()
        elif values:
            yield component.params(*values).to_dict()
    for index, button in enumerate(template.buttons):
        if isinstance(button, Option):
            yield QuickReplyButton.params(callback_data=button.value, index=index).to_dict()
        elif button.value:
            yield URLButton.params(url_variable=button.value, index=index).to_dict()


def _file_name(header: File | str) -> str:
    if isinstance(header, File):
        return header.name
    return PurePosixPath(unquote(urlsplit(header).path)).name


def _in_small_letters(component: dict[str, Any]) -> dict[str, Any]:
    """pywa writes the types in capitals, and Meta's guide to sending doesn't."""
    return {k: v.lower() if k in ("type", "sub_type") else v for k, v in component.items()}


def _listed(raw: Any) -> Listed:
    components = {each["type"].upper(): each for each in raw.get("components", ())}
    header, buttons = components.get("HEADER", {}), components.get("BUTTONS", {}).get("buttons", ())
    return Listed(
        name=raw["name"],
        language=raw["language"],
        status=raw["status"].lower(),
        category=raw.get("category", "").lower(),
        header=header.get("text") or header.get("format", "").lower(),
        text=components.get("BODY", {}).get("text", ""),
        buttons=tuple(f"{each.get('text', '')} {each.get('url', '')}".strip() for each in buttons),
    )
