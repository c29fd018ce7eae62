"""A component, and the record of one that was shown."""

import inspect
import json
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, ValidationError
from pydantic.json_schema import SkipJsonSchema
from pydantic_core.core_schema import is_instance_schema

from channels_core.errors import ConfigError
from channels_core.text import Code, Document, Paragraph, Span, parse_mrkdwn, to_mrkdwn

logger = logging.getLogger(__name__)

NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


class Component(BaseModel):
    """The base class of what a tool can show. Its pydantic fields are its props.

    A subclass's docstring describes it to a model that may show it. It is named after its class, at
    version 1, unless it is declared as `class X(Component, name="Y", version=2)`.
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
        for prop in inspect.get_annotations(cls):
            if inspect.isfunction(vars(Component).get(prop)):
                raise ConfigError(
                    f"{cls.__name__}.{prop} would hide a method of Component. "
                    f'Write {prop}_: … = Field(alias="{prop}").'
                )

    def fallback_text(self) -> str:
        """Return the component as mrkdwn, for every surface that can't draw it.

        Override it to word your own. By default it is the title, and the props as JSON.
        """
        props = self.wire_props()
        title = props.get("title")
        block = Code(json.dumps(props, indent=2, ensure_ascii=False))
        return to_mrkdwn((*titled(title if isinstance(title, str) else None), block))

    def document(self) -> Document:
        """Return the component's text as a document tree, from which a channel writes it."""
        return parse_mrkdwn(self.safe_fallback_text())

    def safe_fallback_text(self) -> str:
        """Return `fallback_text()`. If that fails, log the error and return the props as JSON."""
        try:
            if isinstance(text := self.fallback_text(), str):
                return text
            raise TypeError(f"fallback_text returned {type(text).__name__}, not str.")
        except Exception:
            logger.exception("The fallback text of %s failed", self.component_name)
            return Component.fallback_text(self)

    def wire_props(self) -> dict[str, Any]:
        """Return the props as JSON data, under the names that a client gets."""
        return self._dump()

    def walk(self) -> Iterator["Component"]:
        """Yield this component and all those inside it, in reading order."""
        yield self

    def _dump(self, **options: Any) -> dict[str, Any]:
        # No warnings: the catalog validates the result, and says more clearly what is wrong.
        text = self.model_dump_json(by_alias=True, warnings=False, **options)
        props: dict[str, Any] = json.loads(text)
        return props


# Taken as it is: the catalog checks each child against its own class.
Child = Annotated[Component, GetPydanticSchema(lambda *_: is_instance_schema(Component))]


class Container(Component):
    """A component with others inside it. Its own text comes before theirs."""

    children: SkipJsonSchema[list[Child]] = Field(default=[], exclude=True)

    def walk(self) -> Iterator[Component]:
        """Yield this component, and then each child with all that is inside it."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True, slots=True)
class Presentation:
    """A component as it is stored and sent. It outlives the class that made it."""

    name: str
    version: int
    props: Mapping[str, Any]
    fallback_text: str
    component_versions: Mapping[str, int] | None = None
    """For a tree: the version of every component in it."""
    exact: bool = True
    """Whether the props make the same component again. A serializer or validator may prevent it."""
    original: Annotated[Any, Field(exclude=True)] = field(default=None, compare=False, repr=False)
    """The component, where the props don't make it. It is not stored."""


def titled(title: str | None) -> Document:
    return (Paragraph((Span(title, bold=True),)),) if title else ()


def explain(error: ValidationError) -> str:
    """Word a validation error so that a model can act on it, without repeating the values."""
    faults = error.errors(include_url=False, include_input=False)
    first = (f"{'.'.join(map(str, each['loc'])) or 'value'}: {each['msg']}" for each in faults[:8])
    return "; ".join(first) + (f"; and {len(faults) - 8} more" if len(faults) > 8 else "")
