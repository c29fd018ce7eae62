"""Files on their way in, as `multipart/form-data` or base64, and on their way out."""

from base64 import b64decode
from collections.abc import AsyncGenerator
from typing import Literal
from urllib.parse import quote

from fastapi import HTTPException, Request, Response
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from channels_core.errors import BadRequest
from channels_core.messages import Attachment, File
from channels_core.surfaces.bodies import read_body

MOST_FILES = 10
_LONGEST_NAME = 255
_PIECE = 2**18


def is_upload(request: Request) -> bool:
    """Whether the body is a form with files."""
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def read_upload(
    request: Request, *, json_bytes: int, file_bytes: int
) -> tuple[bytes, list[Attachment]]:
    """The JSON in the field `body`, and the `files`."""
    # Another site's page can post a form with the visitor's cookies, but can't add a header.
    if "x-requested-with" not in request.headers:
        raise HTTPException(415, "Send files with the header X-Requested-With.")
    body = await read_body(request, json_bytes + file_bytes)

    async def pieces() -> AsyncGenerator[bytes]:
        for start in range(0, len(body), _PIECE):
            yield body[start : start + _PIECE]

    parser = MultiPartParser(
        request.headers, pieces(), max_files=MOST_FILES, max_fields=1, max_part_size=json_bytes
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise BadRequest(f"Invalid upload. {error.message}") from None
    try:
        json, files = form.get("body"), form.getlist("files")
        if not isinstance(json, str) or set(form) - {"body", "files"}:
            raise BadRequest("An upload has JSON in the field `body`, and `files`.")
        return json.encode(), [await _uploaded(e) for e in files if isinstance(e, UploadFile)]
    finally:
        await form.close()


def download(file: File, media_type: str = "application/octet-stream") -> Response:
    """Whatever a file holds or calls itself, a browser saves it and never shows it as a page."""
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
        "content-security-policy": "sandbox",
        "x-content-type-options": "nosniff",
    }
    return Response(file.data, media_type=media_type, headers=headers)


async def _uploaded(file: UploadFile) -> Attachment:
    name = (file.filename or "").replace("%22", '"')  # As browsers write a quote in a form.
    return attachment(await file.read(), file.content_type or "", name)


def from_base64(text: str, media_type: str, name: str) -> Attachment:
    """A file that came inside JSON. Raises BadRequest."""
    try:
        data = b64decode(text, validate=True)
    except ValueError:
        raise BadRequest("A file's data is not valid base64.") from None
    return attachment(data, media_type, name)


def attachment(data: bytes, media_type: str, name: str) -> Attachment:
    """A file that came with a request. Raises BadRequest."""
    media_type = media_type or "application/octet-stream"
    if not data:
        raise BadRequest("A file is empty.")
    if max(len(name), len(media_type)) > _LONGEST_NAME:
        raise BadRequest(f"A file's name or type is over {_LONGEST_NAME} characters.")
    kind: Literal["image", "video", "document"] = "document"
    if media_type.startswith("image/"):
        kind = "image"
    elif media_type.startswith("video/"):
        kind = "video"
    return Attachment(kind, media_type, name=name or None, size=len(data), data=data)
