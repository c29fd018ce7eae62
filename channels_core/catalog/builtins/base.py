"""What the builtins share."""

import re
from abc import abstractmethod
from typing import Annotated, Any

from pydantic import AnyUrl, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from channels_core.catalog.component import Component
from channels_core.text import Document, to_mrkdwn

WEB_URL = re.compile(r"https?://[^\s<>]+")

Url = Annotated[
    str,
    Field(pattern=f"^{WEB_URL.pattern}$"),
    BeforeValidator(lambda url: str(url) if isinstance(url, AnyUrl) else url),
]
Words = Annotated[str, Field(pattern=r"\S")]


class Props(BaseModel):
    """Fields that are snake_case in Python and camelCase on the wire."""

    model_config = ConfigDict(extra="forbid", validate_by_name=True, alias_generator=to_camel)


class Builtin(Component, Props):
    """Builds its text as a document, so that no prop is ever read as markup."""

    @abstractmethod
    def document(self) -> Document:
        """Return the component's text as a document tree, from which its fallback is written."""

    def fallback_text(self) -> str:
        """Return the component as mrkdwn, for every surface that can't draw it."""
        return to_mrkdwn(self.document())

    def wire_props(self) -> dict[str, Any]:
        """Return the props as JSON data. An optional one that is unset is absent, never null."""
        return self._dump(exclude_defaults=True)
