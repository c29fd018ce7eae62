"""A program that unpacks one file, from standard input to standard output.

It has a process to itself because only that can be given a limit on memory: a 28 kB Word file can
take 400 MB to read. It imports nothing of ours, so that it starts quickly.
"""

import io
import sys
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MEMORY = 512 * 2**20
LONGEST_SIDE = 2000
"""Of a picture, in pixels. Anthropic takes no more in a request with many pictures."""
MOST_PIXELS = 250_000_000
"""Phones take photos of 200 megapixels, and a JPEG is scaled down as it is read."""

LOCKED, TOO_LARGE, UNKNOWN = 3, 4, 5
"""Exit statuses."""


def document(data: bytes) -> bytes:
    """A document, sheet or presentation as Markdown."""
    import anydoc

    try:
        return anydoc.to_markdown_bytes(data, ocr="reject").encode()
    except anydoc.EncryptedError:
        sys.exit(LOCKED)
    except anydoc.ResourceLimitError:
        sys.exit(TOO_LARGE)


def picture(data: bytes) -> bytes:
    """A picture's first frame as a JPEG, upright and no larger than providers take."""
    from PIL import Image

    formats = ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"]
    with suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats.append("HEIF")
    Image.MAX_IMAGE_PIXELS = MOST_PIXELS
    warnings.simplefilter("error", Image.DecompressionBombWarning)
    try:
        image = Image.open(io.BytesIO(data), formats=formats)
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        sys.exit(TOO_LARGE)
    return as_jpeg(image, LONGEST_SIDE)


def as_jpeg(image: "Picture", side: int) -> bytes:
    """An open picture as an upright JPEG on white, of at most `side` pixels each way."""
    from PIL import Image, ImageOps

    if image.mode.startswith("I;16"):  # Converting it would clip nearly every shade to white.
        image = image.convert("I").point(lambda shade: shade / 256)
    if image.mode not in ("RGB", "L"):
        image = image.convert("RGBA")
    image.thumbnail((side, side))
    image = ImageOps.exif_transpose(image).convert("RGBA")
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image)
    page.save(output := io.BytesIO(), "JPEG", quality=85)
    return output.getvalue()


def main(job: str) -> None:
    with suppress(ImportError, ValueError):  # Only Linux has this limit and enforces it.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    try:
        output = {"document": document, "picture": picture}[job](sys.stdin.buffer.read())
    except MemoryError:
        sys.exit(TOO_LARGE)
    except Exception:
        sys.exit(UNKNOWN)
    sys.stdout.buffer.write(output)


if __name__ == "__main__":
    main(sys.argv[1])
