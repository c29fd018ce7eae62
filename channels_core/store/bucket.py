"""An object store, through obstore: S3, Google Cloud Storage, Azure or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from channels_core.errors import ConfigError, StoreUnavailable

_SCHEMES = ("s3", "gs", "az", "abfs", "abfss", "file")
_RETRIES: Any = {"max_retries": 2, "retry_timeout": timedelta(seconds=10)}


class Bucket:
    """Bytes by name. Credentials come from the environment, as each cloud's own tools read them."""

    def __init__(self, url: str) -> None:
        try:
            from obstore.exceptions import BaseError
            from obstore.store import from_url
        except ImportError:
            raise ConfigError("file_store needs the extra agent-channels[objects].") from None
        self._errors = (BaseError, OSError)
        if (scheme := url.partition("://")[0]) not in _SCHEMES:
            raise ConfigError("file_store is a URL that begins s3://, gs://, az:// or file://.")
        options: Any = {"mkdir": True} if scheme == "file" else {"retry_config": _RETRIES}
        try:
            self._store = from_url(url, **options)
        except (*self._errors, ValueError) as error:
            raise ConfigError(f"Can't open the file_store. {_first_line(error)}") from None

    async def put(self, name: str, data: bytes) -> None:
        """Store an object, whole or not at all."""
        with self._outages():
            await self._store.put_async(name, data, use_multipart=False)

    async def get(self, name: str) -> bytes | None:
        """None if there is no such object."""
        with self._outages(), suppress(FileNotFoundError):
            return bytes(await (await self._store.get_async(name)).bytes_async())
        return None

    async def delete(self, name: str) -> None:
        """It need not exist."""
        with self._outages(), suppress(FileNotFoundError):
            await self._store.delete_async(name)

    @contextmanager
    def _outages(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            raise StoreUnavailable(f"The file_store failed. {_first_line(error)}") from None


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
