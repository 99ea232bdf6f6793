"""Command-line flags made from the option classes, so that no option is declared twice."""

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from cospace_core.schema import Options

Command = Callable[..., None]


@dataclass(frozen=True)
class Flags:
    """The fields of `options` but those in `without`.

    With `per_view`, each takes `[VIEW=]VALUE` and may be repeated.
    """

    options: type[Options]
    per_view: bool = False
    without: Collection[str] = ()

    @property
    def fields(self) -> dict[str, FieldInfo]:
        declared = self.options.model_fields
        return {name: field for name, field in declared.items() if name not in self.without}


@dataclass(frozen=True)
class Given:
    """What the user typed for one group of flags."""

    flags: Flags
    typed: dict[str, Any]

    def values(self) -> dict[str, Any]:
        return {name: self._parse(name, text) for name, text in self.typed.items()}

    def values_for(self, view: str, views: Sequence[str]) -> dict[str, Any]:
        """A value that names this view wins over one that names none."""
        values = {}
        for name, texts in self.typed.items():
            by_view = dict(_scoped(name, text, views) for text in texts)
            if (text := by_view.get(view, by_view.get(None))) is not None:
                values[name] = self._parse(name, text)
        return values

    def _parse(self, name: str, text: str | bool) -> Any:
        field = self.flags.fields[name]
        pair = "," in str(text) and any(get_origin(kind) is tuple for kind in _kinds(field))
        value = str(text).strip("[]()").split(",") if pair else text
        checked: Any = Annotated[field.annotation, field]
        try:
            return TypeAdapter(checked).validate_python(value, strict=False)
        except ValidationError as error:
            reason = error.errors()[0]["msg"]
            raise typer.BadParameter(f"{reason}, not {text!r}.", param_hint=_flag(name)) from None


def with_flags(**groups: Flags | type) -> Callable[[Command], Command]:
    """Replace each named parameter of a command by a group of flags.

    For `Flags` the command receives a `Given`; for a dataclass of typer options, an instance.
    """
    members = {group: _members(source) for group, source in groups.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            for group, source in groups.items():
                typed = {one.name: arguments.pop(f"{group}_{one.name}") for one in members[group]}
                arguments[group] = _gather(source, typed)
            command(**arguments)

        signature = inspect.signature(command)
        parameters = [kept for kept in signature.parameters.values() if kept.name not in groups]
        for group in groups:
            parameters += [one.replace(name=f"{group}_{one.name}") for one in members[group]]
        run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _members(source: Flags | type) -> list[inspect.Parameter]:
    if isinstance(source, Flags):
        return [_parameter(source, name) for name in source.fields]
    return list(inspect.signature(source).parameters.values())


def _gather(source: Flags | type, typed: dict[str, Any]) -> Any:
    if isinstance(source, Flags):
        return Given(source, {name: text for name, text in typed.items() if text not in (None, [])})
    return source(**typed)


def _parameter(flags: Flags, name: str) -> inspect.Parameter:
    field, flag = flags.fields[name], _flag(name)
    switch = bool in _kinds(field) and not flags.per_view
    kind: Any = bool if switch else list[str] if flags.per_view else str
    option = typer.Option(
        f"{flag}/--no-{flag[2:]}" if switch else flag,
        help=_help(field, switch),
        metavar=None if switch else "[VIEW=]" * flags.per_view + _placeholder(field),
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


def _kinds(field: FieldInfo) -> tuple[Any, ...]:
    """The members of the field's union, or its one type."""
    union = get_origin(field.annotation) not in (None, Literal)
    return get_args(field.annotation) if union else (field.annotation,)


def _choices(field: FieldInfo) -> list[str]:
    return [one for kind in _kinds(field) if get_origin(kind) is Literal for one in get_args(kind)]


def _placeholder(field: FieldInfo) -> str:
    if _choices(field):
        return "CHOICE"
    names = {bool: "yes|no", int: "N", str: "TEXT"}
    return names.get(_kinds(field)[0], "NUMBER")


def _help(field: FieldInfo, switch: bool) -> str:
    parts = [field.description or ""]
    if choices := _choices(field):
        parts.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    if field.default is not None:
        parts.append(f"Default: {('no', 'yes')[field.default] if switch else field.default}.")
    return " ".join(parts).strip()


def _scoped(name: str, text: str, views: Sequence[str]) -> tuple[str | None, str]:
    view, equals, value = text.partition("=")
    if not (view and equals):
        return None, text
    if view not in views:
        message = f"There is no view {view!r}; the views are {', '.join(views)}."
        raise typer.BadParameter(message, param_hint=_flag(name))
    return view, value


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
