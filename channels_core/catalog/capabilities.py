"""What a client says that it can draw."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from channels_core.catalog.component import NAME, Component, Presentation, explain
from channels_core.errors import InvalidCapabilities


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    name: Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
    version: Annotated[int, Field(gt=0)]


class _Declaration(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    components: Annotated[list[_Entry], Field(max_length=1000)]


@dataclass(frozen=True, slots=True)
class Capabilities:
    """The components that a client can draw, each by its name and version.

    An empty set means that it shows only text. Where a method takes capabilities, `None` means that
    the client draws everything.
    """

    components: frozenset[tuple[str, int]] = frozenset()

    @classmethod
    def parse(cls, raw: object) -> Self:
        """Read a client's `{"components": [{"name": …, "version": …}]}`.

        Raises InvalidCapabilities for anything else.
        """
        try:
            entries = _Declaration.model_validate(raw).components
        except ValidationError as error:
            raise InvalidCapabilities(f"Invalid UI capabilities. {explain(error)}") from None
        if len({each.name for each in entries}) < len(entries):
            raise InvalidCapabilities("Invalid UI capabilities. A component is listed twice.")
        return cls(frozenset((each.name, each.version) for each in entries))

    @classmethod
    def of(cls, *components: type[Component]) -> Self:
        """Return the capabilities of a client that draws exactly these components."""
        return cls(frozenset((each.component_name, each.component_version) for each in components))

    def draws(self, presentation: Presentation) -> bool:
        """Say whether the client can draw this. A tree needs every one of its components."""
        needed = presentation.component_versions or {presentation.name: presentation.version}
        return self.components.issuperset(needed.items())
