"""Agents by name: `expectimax,depth=3`, `file.py:callable`, `rows:file.py:f` or `exec:COMMAND`."""

from __future__ import annotations

import hashlib
import importlib
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from numba.extending import is_jitted

from bitboard2048 import agents  # which loads each built-in one when it is first used
from bitboard2048._util.checks import as_instance, describe_exception, shown
from bitboard2048._util.files import StrPath, as_path, read_limited
from bitboard2048._util.messages import Message
from bitboard2048.agents.base import BuiltInAgent, name_of
from bitboard2048.agents.calling import Agent, is_batched
from bitboard2048.agents.compiled import CompiledAgent
from bitboard2048.agents.registry import BUILT_IN as BUILT_IN
from bitboard2048.agents.registry import DEFAULT_ADVISER, NTUPLE_ADVISER, PERFECT_PLAYER
from bitboard2048.agents.rows import rows_agent
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error, InvalidTypeError, InvalidValueError
from bitboard2048.networks.ntuple.tdl import is_tdl_file
from bitboard2048.tensor_file import SURVIVAL, open_tensors

_MAX_SOURCE_BYTES = 32_000_000
_ROWS = re.compile(r"^rows:(?=.+:)")  # a module may be called rows too
_PROGRAM = re.compile(r"(\s*exec:.*?)(?:,\s*timeout=([^\s,]+)\s*)?", re.DOTALL)

_agent_folders: list[str] = []  # those that this module put on sys.path


def make_agent(name: str, **options: Any) -> Agent:
    """An agent from its name, as the command line gives it.

    A class is instantiated with the options, and a function receives them after the board.
    Options in the name override those given here.
    """
    spec = AgentSpec.parse(name)
    return replace(spec, options=options | spec.options).build()


@dataclass(frozen=True)
class AgentSpec:
    """All that another process needs to build the same agent, a file's source included."""

    target: str
    options: dict[str, Any]
    folder: str = ""  # where its imports are looked for
    source: bytes | None = None

    @staticmethod
    def parse(name: str) -> AgentSpec:
        if program := _PROGRAM.fullmatch(as_instance(name, "an agent's name", str)):
            limit = {"timeout": _option_value("timeout", program[2])} if program[2] else {}
            return AgentSpec(program[1].strip(), limit)
        target, *settings = re.split(r",\s*(?=\w+=)", name)
        options = {
            key: _option_value(key, text) for key, _, text in (s.partition("=") for s in settings)
        }
        target = target.strip()
        if target.lower() in BUILT_IN:
            if "evaluate" in options:
                options["evaluate"] = _function_spec(options["evaluate"])
            return AgentSpec(target.lower(), options)
        place, _, attribute = _ROWS.sub("", target).rpartition(":")
        if not place or not all(part.isidentifier() for part in attribute.split(".")):
            raise InvalidValueError(
                f"unknown agent {shown(name)}: use {', '.join(BUILT_IN)}, module:callable, "
                "file.py:callable, rows:file.py:callable or exec:COMMAND, with any options as in "
                "expectimax,depth=3"
            )
        if not place.endswith(".py"):
            return AgentSpec(target, options, str(Path.cwd()))
        path = as_path(place).absolute()
        return AgentSpec(target, options, str(path.parent), read_limited(path, _MAX_SOURCE_BYTES))

    def __str__(self) -> str:
        return self.target + "".join(f",{key}={value}" for key, value in self.options.items())

    def build(self) -> Agent:
        return rows_agent(self._build()) if _ROWS.match(self.target) else self._build()  # type: ignore[arg-type]

    def _build(self) -> Agent:
        if self.target.startswith("exec:"):
            return agents.ExternalAgent(self.target.removeprefix("exec:"), **self.options)
        factory = self._find()
        is_class = isinstance(factory, type)
        if not is_class and is_batched(factory) and not self.options:
            return factory
        if signature := _signature(factory):
            try:
                signature.bind(*([] if is_class else ["board"]), **self.options)
            except TypeError as error:
                known = ", ".join(list(signature.parameters)[not is_class :]) or "none"
                raise InvalidValueError(f"agent {self}: {error}; its options: {known}") from None
        if is_jitted(factory) and signature and not _ROWS.match(self.target):
            given = signature.bind("board", **self.options)
            given.apply_defaults()
            return CompiledAgent(factory, given.args[1:])
        if not is_class:
            return _with_options(factory, self.options) if self.options else factory
        try:
            agent: Agent = factory(**{key: _found(value) for key, value in self.options.items()})
        except (Bitboard2048Error, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise InvalidValueError(f"agent {self}: {describe_exception(error)}") from error
        if not (callable(agent) or is_batched(agent)):
            raise InvalidTypeError(f"agent {self}: its instances cannot be called with a board")
        return agent

    def takes(self, option: str) -> bool:
        if self.target.startswith("exec:"):
            return option == "timeout"
        signature = _signature(self._find())
        return signature is not None and option in signature.parameters

    @property
    def built_in_class(self) -> type[BuiltInAgent] | None:
        """The agent's class if it is a built-in one, and otherwise None."""
        if self.target not in BUILT_IN:
            return None
        _, class_name = BUILT_IN[self.target]
        agent_class: type[BuiltInAgent] = getattr(agents, class_name)
        return agent_class

    @property
    def is_exact(self) -> bool:
        """Whether it is a built-in agent whose values are those of perfect play."""
        return self.built_in_class is not None and self.built_in_class._is_exact

    @property
    def plays_locked_tiles(self) -> bool:
        """Whether it is a built-in agent that can keep the tiles of a `formation` in place."""
        return self.built_in_class is not None and self.takes("formation")

    def with_goal(self, goal: int | None, rules: Rules) -> AgentSpec:
        """Return the spec with `goal`, if the agent can take it under `rules` and has none yet."""
        if goal and self.built_in_class and self.built_in_class._takes_goal(rules):
            return replace(self, options={"goal": goal} | self.options)
        return self

    def _find(self) -> Callable[..., Any]:
        if self.built_in_class:
            return self.built_in_class
        place, _, attribute = _ROWS.sub("", self.target).rpartition(":")
        _import_from(self.folder)
        try:
            module = importlib.import_module(place) if self.source is None else self._run(place)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise InvalidValueError(
                f"cannot import {place}: {describe_exception(error)}"
            ) from error
        try:
            found: Callable[..., Any] = reduce(getattr, attribute.split("."), module)  # type: ignore[assignment]
        except AttributeError:
            raise InvalidValueError(f"{place} has no {attribute}") from None
        if not (callable(found) or is_batched(found)):
            raise InvalidTypeError(f"{self.target} is {shown(found)}, which cannot be called")
        return found

    def _run(self, place: str) -> ModuleType:
        """Run a file's source as a module, once in each process."""
        path, source = Path(self.folder, Path(place).name), self.source or b""
        name = f"bitboard2048_agent_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            try:
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def built(agent: Agent | AgentSpec) -> Agent:
    if isinstance(agent, AgentSpec):
        return agent.build()
    return CompiledAgent(agent) if is_jitted(agent) else agent


def named(agent: Agent | AgentSpec | str) -> tuple[AgentSpec | Agent, str]:
    """An agent as the library takes one, checked, and its name."""
    if isinstance(agent, str):
        agent = AgentSpec.parse(agent)
    if isinstance(agent, AgentSpec):
        return agent, str(agent)
    if isinstance(agent, type) or not (callable(agent) or is_batched(agent)):
        raise InvalidTypeError(
            f"an agent must be a name, a function or an instance to call, not {shown(agent)}"
        )
    return agent, name_of(agent)


def parse_agents(names: list[str], **shared: Any) -> list[AgentSpec]:
    """Specs for `names`. A shared option goes to each agent that takes it, and one must."""
    specs = [AgentSpec.parse(name) for name in names]
    for option, value in shared.items():
        if value is None:
            continue
        takers = [spec for spec in specs if spec.takes(option)]
        if not takers:
            template = f"{{{option}}} does not apply to {{agents}}"
            raise InvalidValueError(Message(template, agents=" or ".join(names)))
        for spec in takers:
            spec.options.setdefault(option, value)
    return specs


def advising_agent(
    name: str | None = None, depth: int | None = None, weights: StrPath | None = None, **more: Any
) -> AgentSpec:
    """The agent that gives a person advice: the one named, the one `weights` is for, or expert."""
    if name is None and weights is not None and not _is_survival(weights):
        from bitboard2048.agents.expectimax import DEFAULT_DEPTH

        name, depth = NTUPLE_ADVISER, DEFAULT_DEPTH if depth is None else depth
    name = DEFAULT_ADVISER if name is None else name
    return parse_agents([name], depth=depth, weights=weights, **more)[0]


def perfect_player(goal: int | str | None = None, formation: str | None = None) -> AgentSpec:
    """Return the agent that plays a solved grid or a formation's endgame perfectly."""
    return parse_agents([PERFECT_PLAYER], formation=formation, goal=goal)[0]


def _is_survival(weights: StrPath) -> bool:
    return not is_tdl_file(weights) and open_tensors(weights).notes["format"] == SURVIVAL


def _import_from(folder: str) -> None:
    """Let imports find an agent's folder, ahead of the folder of any earlier agent.

    Two versions of an agent often have helper modules of the same names. The earlier agent's are
    forgotten, so that the later one loads its own; the earlier keeps those that it has imported.
    """
    others = [other for other in _agent_folders if other != folder]
    for name, module in list(sys.modules.items()) if others else ():
        top = name.partition(".")[0]
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        theirs = any(
            file == Path(at, f"{top}.py") or Path(at, top) in file.parents for at in others
        )
        if theirs and top != "bitboard2048" and PathFinder.find_spec(top, [folder]):
            del sys.modules[name]
    if folder not in sys.path or folder in _agent_folders:
        if folder not in _agent_folders:
            _agent_folders.append(folder)
        sys.path[:] = [entry for entry in sys.path if entry not in _agent_folders]
        sys.path += [folder, *others]


def _function_spec(name: Any) -> AgentSpec:
    """A function that is an option's value, named as a user's agent is."""
    if not re.fullmatch(r".+:[\w.]+", str(name)):
        raise InvalidValueError(
            f"evaluate must be file.py:function or module:function, not {shown(name)}"
        )
    return AgentSpec.parse(name)


def _found(option: Any) -> Any:
    return option._find() if isinstance(option, AgentSpec) else option


def _with_options(agent: Callable[..., Any], options: dict[str, Any]) -> Agent:
    bound = partial(agent, **options)
    for method in ("start_game", "values"):
        if hasattr(agent, method):
            setattr(bound, method, getattr(agent, method))
    return bound


def _signature(factory: Callable[..., Any]) -> inspect.Signature | None:
    with suppress(TypeError, ValueError):  # compiled callables may have none
        return inspect.signature(factory)
    return None


def _option_value(key: str, text: str) -> Any:
    text = text.strip()
    if key not in ("weights", "formation"):
        for number in (int, float):
            with suppress(ValueError):
                return number(text)
    return {"true": True, "false": False}.get(text.lower(), text)
