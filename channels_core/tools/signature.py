"""Reading a function's parameters as a pydantic model."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from channels_core.errors import ConfigError
from channels_core.tools.context import Context


class Signature:
    """A function's parameters, parted into those for a model and those that take a Context."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._signature = inspect.signature(function)
        # What a partial has bound is the app's, and not for a model to change.
        bound = function.keywords if isinstance(function, partial) else {}
        self.origin = inspect.unwrap(function.func if isinstance(function, partial) else function)
        """The function or object that has the name and the docstring."""
        parameters = [
            each for each in self._signature.parameters.values() if each.name not in bound
        ]
        self.contexts = [each.name for each in parameters if self._is_context(each)]
        self.parameters = [each for each in parameters if each.name not in self.contexts]

    @property
    def returns(self) -> Any:
        """The return type, or Any if it is missing or can't be resolved."""
        if (annotation := self._signature.return_annotation) is not inspect.Signature.empty:
            with suppress(NameError):
                return self._resolve(annotation)
        return Any

    def model(self, tool: str, described: Mapping[str, str | None]) -> type[BaseModel]:
        """Its fields are in the order of `parameters`."""
        fields: dict[str, Any] = {}
        for index, each in enumerate(self.parameters):
            where = f"The parameter '{each.name}' of the tool {tool}"
            if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                raise ConfigError(f"{where} must be one that can be passed by name.")
            if each.annotation is each.empty:
                raise ConfigError(f"{where} needs a type.")
            # An alias lets a parameter have a name that BaseModel uses, such as `json`.
            about: dict[str, Any] = {"alias": each.name}
            if description := described.get(each.name):
                about["description"] = description
            try:
                declared = self._resolve(each.annotation)
                hint = Annotated[declared, Field(**about)]  # type: ignore[valid-type]
                field: Any = (hint, ... if each.default is each.empty else each.default)
                create_model(tool, only=field).model_json_schema()
            except Exception as error:
                reason = str(error).partition("\n")[0]
                raise ConfigError(f"{where} has a type that JSON can't hold: {reason}") from error
            fields[f"argument_{index}"] = field
        return create_model(tool, __config__=ConfigDict(extra="forbid"), **fields)

    def _is_context(self, parameter: inspect.Parameter) -> bool:
        if parameter.annotation is parameter.empty:
            return parameter.name == "ctx"
        with suppress(NameError):
            hint = self._resolve(parameter.annotation)
            return hint is Context or Context in get_args(hint)
        return False

    def _resolve(self, annotation: Any) -> Any:
        """One at a time, so that a name which only a type checker knows spoils no other."""
        scope = getattr(self.origin, "__globals__", None) or vars(inspect.getmodule(self.origin))
        holder = SimpleNamespace(__annotations__={"it": annotation})
        return get_type_hints(holder, scope, {"Context": Context, **scope}, True)["it"]
