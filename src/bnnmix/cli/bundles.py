"""A group of options that reaches a command as one object."""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, signature

Command = Callable[..., None]
Option = tuple[object, object]  # its annotation, which Typer reads, and its default


def bundle(
    name: str, options: Mapping[str, Option], build: Callable[..., object]
) -> Callable[[Command], Command]:
    """Give a command `options`, and pass it `build(**their values)` as its argument `name`."""

    def decorate(command: Command) -> Command:
        def run(**arguments: object) -> None:
            given = {option: arguments.pop(option) for option in options}
            command(**{name: build(**given)}, **arguments)

        parameters = [p for p in signature(command).parameters.values() if p.name != name]
        added = [
            Parameter(option, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for option, (annotation, default) in options.items()
        ]
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__signature__ = Signature(parameters + added)  # type: ignore[attr-defined]
        run.__annotations__ = {
            parameter.name: parameter.annotation for parameter in parameters + added
        }
        return run

    return decorate
