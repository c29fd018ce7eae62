"""The durable state. Each module holds the statements of one table, as functions of a session."""

from channels_core.store.database import Database, Reader, Session, nap
from channels_core.store.url import open_database

__all__ = ["Database", "Reader", "Session", "nap", "open_database"]
