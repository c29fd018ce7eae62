"""Short ways to write a migration's columns and indexes."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, Text, text
from sqlalchemy.types import TypeEngine

Type = type[TypeEngine[Any]]


def key(name: str, kind: Type = Text) -> Column[Any]:
    """A column of the primary key."""
    return Column(name, kind, primary_key=True, autoincrement=False)


def serial() -> Column[int]:
    """An `id` that the database counts up."""
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def column(name: str, kind: Type = Text, default: str | None = None) -> Column[Any]:
    """One that is never NULL. `default` is SQL."""
    return Column(name, kind, nullable=False, server_default=text(default) if default else None)


def optional(name: str, kind: Type = Text) -> Column[Any]:
    """One that may be NULL."""
    return Column(name, kind)


def add(table: str, *columns: Column[Any]) -> None:
    """Give a table more columns."""
    for each in columns:
        op.add_column(table, each)


def index(table: str, *columns: str, where: str | None = None) -> None:
    """An index, on the rows that meet `where` if that is given."""
    condition = text(where) if where else None
    name = f"{table}_by_{'_'.join(columns)}"
    op.create_index(name, table, columns, sqlite_where=condition, postgresql_where=condition)
