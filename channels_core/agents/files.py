"""A person's file in a form that a model takes: text, a picture or a PDF.

The libraries are imported in the threads that use them, when the first file comes.
"""

import asyncio
import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

from channels_core.agents import unpack
from channels_core.calling import compute
from channels_core.history import clip
from channels_core.messages import Attachment

LONGEST_TEXT = 20_000
"""How many characters of a file a model reads."""
LARGEST_PICTURE = 1_500_000
"""In bytes, to go unchanged. Anthropic takes 5 MB each and 32 MB in a request, as base64."""
SECONDS = 20
"""How long one file may take to unpack."""

PDF = "application/pdf"

_TAKEN = {"image/jpeg": "JPEG", "image/png": "PNG", "image/gif": "GIF", "image/webp": "WEBP"}
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WESTERN = (*_UNICODE, "cp1252", "mac-roman", "cp850")
_ENCODINGS = {
    "en": (*_UNICODE, "cp1252"),  # It has too few accents to tell the other two by.
    **dict.fromkeys(("pt", "es", "fr", "de", "it", "nl"), _WESTERN),
    "": (*_WESTERN, "cp1251", "cp1256", "cp932", "cp949", "gb18030", "big5hkscs"),
}
"""By the sender's language. A short file has too few letters to choose among all code pages."""
_UNPACKING = ThreadPoolExecutor(2, thread_name_prefix="agent-channels-files")


class Unreadable(Exception):
    """The message tells a model why."""


async def read(attachment: Attachment, language: str) -> str | tuple[bytes, str]:
    """The file's text, or else the data and media type of a picture or a PDF.

    `language` is the two-letter code of the person who sent it, or empty.
    """
    data = attachment.data
    media_type, encoding = await compute(_identify, attachment, language)
    match media_type.split("/"):
        case ["application", "pdf"]:
            return data, PDF
        case ["application", "zip" | "rtf"]:
            return await document(data)
        case ["image", "heic" | "heif"] if not find_spec("pillow_heif"):
            raise Unreadable("HEIC pictures need the extra agent-channels[heic]")
        case ["image", subtype] if subtype != "svg+xml":
            if await compute(_fits, data, media_type):
                return data, media_type
            return await _unpacked("picture", data), "image/jpeg"
        case _ if encoding:
            return clip(await compute(data.decode, encoding, "replace"), LONGEST_TEXT)
        case ["video" | "audio", _]:
            raise Unreadable("you can't play it")
    return await document(data)


async def document(data: bytes) -> str:
    """A document, a sheet or a presentation as Markdown."""
    return clip((await _unpacked("document", data)).decode(), LONGEST_TEXT)


def _identify(attachment: Attachment, language: str) -> tuple[str, str | None]:
    """The media type, by the content where that tells, and the encoding if it is text."""
    import anydoc
    import chardet

    # Only its start: a whole archive would be unpacked here, with no limit on memory.
    if anydoc.format_from_bytes(attachment.data[:16]) == "rtf":
        return "application/rtf", None
    likely = _ENCODINGS.get(language)
    era = chardet.EncodingEra.ALL if likely else chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(
        attachment.data, encoding_era=era, include_encodings=likely, prefer_superset=True
    )
    media_type = found["mime_type"]
    if found["encoding"] or media_type in (None, "application/octet-stream"):
        media_type = attachment.media_type.partition(";")[0].strip().lower()
    return str(media_type), found["encoding"]


def _fits(data: bytes, media_type: str) -> bool:
    """Whether a picture can go as it is. Only its header is read."""
    from PIL import Image, UnidentifiedImageError

    if media_type not in _TAKEN or len(data) > LARGEST_PICTURE:
        return False
    try:
        with Image.open(io.BytesIO(data), formats=[_TAKEN[media_type]]) as image:
            # Models ignore the rotation in EXIF data, and OpenAI refuses an animation.
            plain = "exif" not in image.info and not getattr(image, "is_animated", False)
            return plain and max(image.size) <= unpack.LONGEST_SIDE
    except UnidentifiedImageError:
        return True  # Nothing here could improve it, and the provider's reader may be more lenient.
    except Exception:  # Pillow has no one error for a broken or an enormous picture.
        return False


async def _unpacked(job: str, data: bytes) -> bytes:
    # Without -P, the modules beside the program would hide those of the standard library.
    command = [sys.executable, "-P", unpack.__file__, job]

    def run() -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(command, input=data, capture_output=True, timeout=SECONDS)

    try:
        done = await asyncio.get_running_loop().run_in_executor(_UNPACKING, run)
    except subprocess.TimeoutExpired:
        raise Unreadable("it takes too long to read") from None
    match done.returncode:
        case 0:
            return done.stdout
        case unpack.LOCKED:
            raise Unreadable("it is locked with a password")
        case status if status == unpack.TOO_LARGE or status < 0:  # Out of memory, Rust aborts.
            raise Unreadable("it is too large once unpacked")
    raise Unreadable("it is damaged, or of a kind that can't be read")
