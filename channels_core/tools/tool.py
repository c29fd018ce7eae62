"""A tool: a function, and what a model needs to know to call it."""

import inspect
import re
import string
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import docstring_parser
from pydantic import ValidationError

from channels_core.calling import call
from channels_core.catalog import Component, explain
from channels_core.errors import ConfigError, ToolError
from channels_core.messages import Actor
from channels_core.tools.context import Context
from channels_core.tools.signature import Signature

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
    ask: str | Callable[..., Any] | None = None

    @property
    def placeholders(self) -> set[str]:
        """What `confirm` mentions: an argument, or a part of one such as `order.id`."""
        return _placeholders(self.confirm)


def _placeholders(template: object) -> set[str]:
    fields = string.Formatter().parse(template) if isinstance(template, str) else ()
    return {name for _, name, _, _ in fields if name is not None}


@dataclass(frozen=True, slots=True, kw_only=True)
class Tool:
    """One function that the bot offers, on every surface."""

    name: str
    description: str
    schema: dict[str, Any]
    run: Callable[[Context, Arguments], Awaitable[Any]]
    """Takes what `validate` returned."""
    validate: Callable[[Arguments], Arguments] = dict
    present: Present | None = None
    allow: Callable[[Actor], bool | Awaitable[bool]] | None = None
    approval: Approval | None = None
    public: bool = False
    """Whether a browser is shown its arguments and its output."""
    timeout: float | None = None
    """Seconds, in place of the bot's bound."""
    returns: Any = Any
    """The type of the output, by which a resumed turn rebuilds it from the journal."""
    lender: str = ""
    """Names the toolset or the agent that it is from. Empty for the bot's own."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise ConfigError(f"A tool's name is letters, digits, '_' and '-', not {self.name!r}.")
        if self.approval:
            named = self.approval.placeholders | _placeholders(self.approval.replaces)
            arguments = {re.split(r"[.\[]", each)[0] for each in named}
            if unknown := arguments - set(self.schema.get("properties", ())):
                raise ConfigError(f"The action {self.name} has no argument {{{min(unknown)}}}.")

    @classmethod
    def from_function(
        cls, function: Callable[..., Any], *, name: str | None = None, **options: Any
    ) -> Self:
        """Read the schema from the function's signature and docstring."""
        signature = Signature(function)
        origin, parameters = signature.origin, signature.parameters
        name = name or getattr(origin, "__name__", None) or type(origin).__name__
        docstring = docstring_parser.parse(inspect.getdoc(origin) or "")
        model = signature.model(name, {p.arg_name: p.description for p in docstring.params})

        def validate(arguments: Arguments) -> Arguments:
            try:
                values = model.model_validate(arguments)
            except ValidationError as error:
                raise ToolError(f"Invalid arguments. {explain(error)}") from None
            return {each.name: value for each, (_, value) in zip(parameters, values, strict=True)}

        async def run(context: Context, arguments: Arguments) -> Any:
            output = await call(function, **dict.fromkeys(signature.contexts, context), **arguments)
            # A generator has done nothing yet, and could be read only once.
            if isinstance(output, AsyncIterator):
                return [each async for each in output]
            return await call(list, output) if isinstance(output, Iterator) else output

        return cls(
            name=name,
            description=(docstring.description or "").strip(),
            schema=model.model_json_schema(),
            run=run,
            validate=validate,
            returns=signature.returns,
            **options,
        )
