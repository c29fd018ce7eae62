"""Tokens that let whoever holds one read a kept file, for a time.

Each is signed with the random number under which its file is stored. So every process can check
it with no key to configure, and it is void once the file has been erased.
"""

import hmac
import re
from base64 import urlsafe_b64encode

from channels_core.store.database import Reader
from channels_core.store.schema import DAY

SECONDS = 7 * DAY
"""A platform fetches a file within hours, but a person who is sent the link may take days."""

_TOKEN = re.compile(r"([a-z0-9]{1,40})\.([0-9]{1,12})\.[\w-]{24}", re.ASCII)
_KEY = "SELECT file, :now + 0.0 FROM attachments WHERE id = :id"


async def issue(db: Reader, file: str) -> str | None:
    """A new token for the file with this id. None if it is no longer kept."""
    rows = await db.execute(_KEY, id=file)
    return next((_signed(key, file, int(now + SECONDS)) for key, now in rows), None)


async def file_of(db: Reader, token: str) -> str | None:
    """The id of a token's file. None if the token is forged or expired, or the file is gone."""
    if found := _TOKEN.fullmatch(token):
        file, until = found[1], int(found[2])
        for key, now in await db.execute(_KEY, id=file):
            if hmac.compare_digest(token, _signed(key, file, until)) and now < until:
                return file
    return None


def _signed(key: int, file: str, until: int) -> str:
    claim = f"{file}.{until}"
    digest = hmac.digest(key.to_bytes(8), claim.encode(), "sha256")
    return f"{claim}.{urlsafe_b64encode(digest[:18]).decode()}"
