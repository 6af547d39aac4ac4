"""What programs may rely on. `python -m tests.test_public_api` prints it."""

import dataclasses
import enum
import importlib
import inspect

import typer

from bitboard2048.cli.app import build_app
from tests.support import DATA

MODULES = [
    "bitboard2048",
    *(".agents", ".batch", ".bitboard", ".env", ".errors", ".evaluation"),
    *(".formats", ".jit", ".review", ".rng", ".solver", ".tables", ".training"),
]


def parameters(function):
    signature = inspect.signature(getattr(function, "py_func", function))
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature([each for each in bare if not each.name.startswith("_")]))


def describe_class(name, kind):
    if issubclass(kind, Exception):
        yield f"{name} < {', '.join(base.__name__ for base in kind.__bases__)}"
        return
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in kind)
    else:
        yield name + parameters(kind)
    members = (
        {field.name for field in dataclasses.fields(kind)}
        if dataclasses.is_dataclass(kind)
        else set()
    )
    for base in kind.__mro__:
        members |= set(vars(base)) if base.__module__.startswith("bitboard2048") else set()
    for member in sorted(members - set(getattr(kind, "__members__", ()))):
        if not member.startswith("_"):
            value = getattr(kind, member, None)
            yield f"{name}.{member}{parameters(value) if inspect.isfunction(value) else ''}"


def public_api():
    for module in (importlib.import_module(name, "bitboard2048") for name in MODULES):
        for member in module.__all__:
            name, value = f"{module.__name__}.{member}", getattr(module, member)
            if inspect.isclass(value):
                yield from describe_class(name, value)
            else:
                is_function = inspect.isfunction(getattr(value, "py_func", value))
                yield name + (parameters(value) if is_function else "")
    for name, command in typer.main.get_command(build_app()).commands.items():
        yield from (f"$ bitboard2048 {name} {option.opts[0]}" for option in command.params)


def test_the_public_surface_is_the_pinned_one():
    assert list(public_api()) == (DATA / "public_api.txt").read_text().splitlines()


if __name__ == "__main__":
    print("\n".join(public_api()))
