"""A component, and the record of one that was shown."""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from channels_core.errors import ConfigError
from channels_core.text import Document, escape, parse_mrkdwn

logger = logging.getLogger(__name__)

NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


class Component(BaseModel):
    """Something that a tool can show. Its fields are its props.

    `class X(Component, name="Y", version=2)` overrides the name and the version.
    """

    model_config = ConfigDict(extra="forbid", validate_by_name=True)

    component_name: ClassVar[str]
    component_version: ClassVar[int]

    def __init_subclass__(cls, *, name: str | None = None, version: int = 1, **rest: Any) -> None:
        super().__init_subclass__(**rest)
        cls.component_name, cls.component_version = name or cls.__name__, version
        if not NAME.fullmatch(cls.component_name) or version < 1:
            raise ConfigError(
                f"{cls.__name__} needs a name of letters, digits and '_', and a version from 1."
            )

    def fallback_text(self) -> str:
        """The component as mrkdwn, for every surface that can't draw it."""
        props = self.wire_props()
        block = f"```\n{json.dumps(props, indent=2, ensure_ascii=False)}\n```"
        title = props.get("title")
        return f"*{escape(title)}*\n{block}" if title and isinstance(title, str) else block

    def document(self) -> Document:
        """The component's text form on a channel."""
        return parse_mrkdwn(self.safe_fallback_text())

    def safe_fallback_text(self) -> str:
        try:
            return self.fallback_text()
        except Exception:
            logger.exception("The fallback text of %s failed", self.component_name)
            return Component.fallback_text(self)

    def wire_props(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


@dataclass(frozen=True, slots=True)
class Presentation:
    """A component as it is stored and sent. It outlives the class that made it."""

    name: str
    version: int
    props: Mapping[str, Any]
    fallback_text: str
    component_versions: Mapping[str, int] | None = None
    """For a tree: the version of every component in it."""
