"""A tool: a function, and what a model needs to know to call it."""

import inspect
import re
import string
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self, get_type_hints

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from channels_core.calling import call
from channels_core.catalog import Component, explain
from channels_core.errors import ConfigError, ToolError
from channels_core.messages import Actor
from channels_core.tools.context import Context

Arguments = Mapping[str, Any]
Present = Callable[[Any], Component | Awaitable[Component | None] | None]


@dataclass(frozen=True, slots=True)
class Approval:
    """What makes a tool an action: it runs only after a person says yes."""

    confirm: str | Callable[..., Any]
    preflight: Callable[..., Any] | None = None
    approvers: Callable[[Actor, Actor], bool | Awaitable[bool]] | None = None
    replaces: str | None = None
    expires_in: float = 24 * 3600
    idempotent: bool = False

    @property
    def placeholders(self) -> set[str]:
        """The arguments that `confirm` mentions."""
        return _placeholders(self.confirm)


def _placeholders(template: object) -> set[str]:
    fields = string.Formatter().parse(template) if isinstance(template, str) else ()
    return {re.split(r"[.\[]", name)[0] for _, name, _, _ in fields if name is not None}


@dataclass(frozen=True, slots=True, kw_only=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    run: Callable[[Context, Arguments], Awaitable[Any]]
    """Takes what `validate` returned."""
    validate: Callable[[Arguments], Arguments] = dict
    present: Present | None = None
    allow: Callable[[Actor], bool | Awaitable[bool]] | None = None
    approval: Approval | None = None
    returns: Any = Any
    """The type of the output, by which a resumed turn rebuilds it from the journal."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise ConfigError(f"A tool's name is letters, digits, '_' and '-', not {self.name!r}.")
        if self.approval:
            named = self.approval.placeholders | _placeholders(self.approval.replaces)
            if unknown := named - set(self.schema.get("properties", ())):
                raise ConfigError(f"The action {self.name} has no argument {{{min(unknown)}}}.")

    @classmethod
    def from_function(
        cls, function: Callable[..., Any], *, name: str | None = None, **options: Any
    ) -> Self:
        """Read the schema from the function's signature and docstring."""
        docstring = docstring_parser.parse(inspect.getdoc(function) or "")
        hints = get_type_hints(function, include_extras=True)
        contexts = [key for key, hint in hints.items() if hint is Context and key != "return"]
        described = {each.arg_name: each.description for each in docstring.params}
        name = name or function.__name__
        parameters = [
            each
            for each in inspect.signature(function).parameters.values()
            if each.name not in contexts
        ]
        model = _arguments_model(name, parameters, hints, described)

        def validate(arguments: Arguments) -> Arguments:
            try:
                values = model.model_validate(arguments)
            except ValidationError as error:
                raise ToolError(f"Invalid arguments. {explain(error)}") from None
            return {each.name: value for each, (_, value) in zip(parameters, values, strict=True)}

        async def run(context: Context, arguments: Arguments) -> Any:
            return await call(function, **dict.fromkeys(contexts, context), **arguments)

        return cls(
            name=name,
            description=(docstring.description or "").strip(),
            schema=model.model_json_schema(),
            run=run,
            validate=validate,
            returns=hints.get("return", Any),
            **options,
        )


def _arguments_model(
    name: str,
    parameters: list[inspect.Parameter],
    hints: Mapping[str, Any],
    described: Mapping[str, str | None],
) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for index, each in enumerate(parameters):
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise ConfigError(f"The tool {name} can't take '{each}': give each argument a name.")
        if each.name not in hints:
            raise ConfigError(f"The parameter '{each.name}' of the tool {name} needs a type.")
        about: dict[str, Any] = {"alias": each.name}
        if description := described.get(each.name):
            about["description"] = description
        # Aliases let a parameter have a name that BaseModel uses, such as `json` or `schema`.
        declared = hints[each.name]
        hint = Annotated[declared, Field(**about)]  # type: ignore[valid-type]
        fields[f"argument_{index}"] = (hint, ... if each.default is each.empty else each.default)
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
