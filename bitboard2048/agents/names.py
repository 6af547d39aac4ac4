"""Agents by name: `expectimax,depth=3`, `file.py:callable`, `rows:file.py:f` or `exec:COMMAND`."""

from __future__ import annotations

import copy
import inspect
import random
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numba.extending import is_jitted

from bitboard2048 import agents  # which loads each built-in agent when it is first used
from bitboard2048._util.checks import as_instance, describe_exception, short_repr
from bitboard2048._util.files import StrPath, as_path, read_limited
from bitboard2048._util.messages import Message
from bitboard2048.agents.base import BuiltInAgent, name_of
from bitboard2048.agents.calling import Agent, is_batched, takes_context
from bitboard2048.agents.compiled import CompiledAgent
from bitboard2048.agents.registry import BUILT_IN, DEFAULT_ADVISER, NTUPLE_ADVISER, PERFECT_PLAYER
from bitboard2048.agents.rows import rows_agent
from bitboard2048.agents.user_code import import_object
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error, InvalidTypeError, InvalidValueError
from bitboard2048.networks.ntuple.tdl import is_tdl_file
from bitboard2048.tensor_file import SURVIVAL, open_tensors

_MAX_SOURCE_BYTES = 32_000_000
_ROWS_PREFIX = re.compile(r"^rows:(?=.+:)")  # `rows:f` alone is a function of the module `rows`
_PROGRAM = re.compile(r"(\s*exec:.*?)(?:,\s*timeout=([^\s,]+)\s*)?", re.DOTALL)
_TEXT_OPTIONS = ("weights", "formation")  # never numbers, even if they are all digits
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_FUNCTION_OPTIONS = {"evaluate", "evaluate_batch", "evaluate_board"}


def make_agent(name: str, **options: Any) -> Agent:
    """Return the agent of a name, as the command line gives it.

    A class is instantiated with the options, and a function receives them after the board.
    Options in the name override those given here.
    """
    spec = AgentSpec.parse(name)
    return replace(spec, options=options | spec.options).build()


@dataclass(frozen=True)
class AgentSpec:
    """An agent's name, parsed. It holds all that another process needs to build the same agent."""

    target: str  # the name without its options
    options: dict[str, Any]
    folder: str = ""  # where a user's imports are looked for
    source: bytes | None = None  # of a user's file

    @staticmethod
    def parse(name: str) -> AgentSpec:
        """Return the spec of a name. A user's file is read, but nothing in it is run yet."""
        if program := _PROGRAM.fullmatch(as_instance(name, "an agent's name", str)):
            command, timeout = program.groups()
            options = {"timeout": _option_value("timeout", timeout)} if timeout else {}
            return AgentSpec(command.strip(), options)
        target, *settings = re.split(r",\s*(?=\w+=)", name)
        target, options = target.strip(), {}
        for setting in settings:
            option, _, text = setting.partition("=")
            options[option] = _option_value(option, text)
        if target.lower() in BUILT_IN:
            for option in options.keys() & _FUNCTION_OPTIONS:
                options[option] = _evaluation_spec(option, options[option])
            return AgentSpec(target.lower(), options)
        place, attribute = _place_and_attribute(target)
        if not place or not all(part.isidentifier() for part in attribute.split(".")):
            raise InvalidValueError(
                f"unknown agent {short_repr(name)}: use {', '.join(BUILT_IN)}, module:callable, "
                "file.py:callable, rows:file.py:callable or exec:COMMAND, with any options as in "
                "expectimax,depth=3"
            )
        if not place.endswith(".py"):
            return AgentSpec(target, options, str(Path.cwd()))
        path = as_path(place).absolute()
        return AgentSpec(target, options, str(path.parent), read_limited(path, _MAX_SOURCE_BYTES))

    def __str__(self) -> str:
        return self.target + "".join(f",{key}={value}" for key, value in self.options.items())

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

    def takes(self, option: str) -> bool:
        """Return whether the agent has an option of this name. That imports a user's code."""
        if self.target.startswith("exec:"):
            return option == "timeout"
        signature = _signature(self._load())
        return signature is not None and option in signature.parameters

    def with_goal(self, goal: int | None, rules: Rules) -> AgentSpec:
        """Return the spec with `goal`, if the agent can take it under `rules` and has none yet."""
        if goal and self.built_in_class and self.built_in_class._takes_goal(rules):
            return replace(self, options={"goal": goal} | self.options)
        return self

    def build(self) -> Agent:
        """Return a new agent, with its options."""
        if self.target.startswith("exec:"):
            return agents.ExternalAgent(self.target.removeprefix("exec:"), **self.options)
        loaded = self._load()
        takes_rows = _ROWS_PREFIX.match(self.target)
        agent: Any
        if isinstance(loaded, type):
            agent = self._instantiate(loaded)
        elif is_batched(loaded) and not self.options:
            agent = loaded
        else:
            arguments = self._bind_options(loaded, "board")
            if is_jitted(loaded) and arguments and not takes_rows:
                arguments.apply_defaults()
                return CompiledAgent(loaded, arguments.args[1:])
            agent = _with_options(loaded, self.options) if self.options else loaded
        return rows_agent(agent) if takes_rows else agent

    def _load(self) -> Callable[..., Any]:
        """Return the class, function or instance that the target names."""
        if self.built_in_class:
            return self.built_in_class
        place, attribute = _place_and_attribute(self.target)
        loaded: Callable[..., Any] = import_object(place, attribute, self.folder, self.source)
        if not _can_play(loaded):
            raise InvalidTypeError(f"{self.target} is {short_repr(loaded)}, which cannot be called")
        return loaded

    def _bind_options(
        self, function: Callable[..., Any], *leading: str
    ) -> inspect.BoundArguments | None:
        """Check the options against a signature, if there is one, after `leading` arguments."""
        signature = _signature(function)
        if signature is None:
            return None
        is_given_context = leading and takes_context(function) and not is_jitted(function)
        given = {"context": None} if is_given_context else {}
        try:
            return signature.bind(*leading, **given | self.options)
        except TypeError as error:
            known = ", ".join(list(signature.parameters)[len(leading) :]) or "none"
            raise InvalidValueError(f"agent {self}: {error}; its options: {known}") from None

    def _instantiate(self, agent_class: type) -> Agent:
        self._bind_options(agent_class)
        options = {
            option: value._load() if isinstance(value, AgentSpec) else value
            for option, value in self.options.items()
        }
        try:
            agent: Agent = agent_class(**options)
        except (Bitboard2048Error, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise InvalidValueError(f"agent {self}: {describe_exception(error)}") from error
        if not _can_play(agent):
            raise InvalidTypeError(f"agent {self}: its instances cannot be called with a board")
        return agent


def check_agent(
    agent: Agent | AgentSpec | str, timeout: float | None = None
) -> tuple[AgentSpec | Agent, str]:
    """Check an agent that was passed to the library. Return it, a name as a spec, and its name.

    A named agent that has an option `timeout` is given the run's.
    """
    if isinstance(agent, str):
        agent = AgentSpec.parse(agent)
    if isinstance(agent, AgentSpec):
        if timeout is not None and agent.takes("timeout"):
            agent = replace(
                agent, options=agent.options | {"timeout": agent.options.get("timeout", timeout)}
            )
        return agent, str(agent)
    if isinstance(agent, type) or not _can_play(agent):
        raise InvalidTypeError(
            f"an agent must be a name, a function or an instance to call, not {short_repr(agent)}"
        )
    return agent, name_of(agent)


def build_agent(agent: Agent | AgentSpec) -> Agent:
    """Return an agent that is ready to be called: a spec is built, and an `@njit` one wrapped."""
    if isinstance(agent, AgentSpec):
        return agent.build()
    return CompiledAgent(agent) if is_jitted(agent) else agent


def copy_for_a_game(agent: Agent) -> Agent:
    """Return an agent that can play beside this one, without sharing what `start_game` sets.

    The copy is shallow, so it shares any client or cache. Random generators are its own.
    """
    if not hasattr(agent, "start_game"):
        return agent
    if isinstance(agent, partial) and not agent.args and hasattr(agent.func, "start_game"):
        return _with_options(copy_for_a_game(agent.func), agent.keywords)
    template = "{in_flight} needs a copy of {_agent} for each game, as it has start_game: {_advice}"
    try:
        twin = copy.copy(agent)
    except Exception as error:
        advice = describe_exception(error)
        raise InvalidTypeError(Message(template, _agent=name_of(agent), _advice=advice)) from error
    if inspect.isroutine(twin):
        advice = "make it a class, or give it a parameter `context` in place of that"
        raise InvalidTypeError(Message(template, _agent=name_of(agent), _advice=advice))
    for name, value in getattr(twin, "__dict__", {}).items():
        if isinstance(value, _GENERATORS) and not isinstance(value, random.SystemRandom):
            vars(twin)[name] = copy.deepcopy(value)
    return twin


def parse_agents(names: list[str], **shared: Any) -> list[AgentSpec]:
    """Return the specs of `names`, giving each shared option to the agents that take it.

    An option that is None is ignored, and one that no agent takes is an error.
    """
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
    """Return the agent that advises a person: the one named or for `weights`, or the default."""
    if name is None and weights is not None and not _is_survival_network(weights):
        from bitboard2048.agents.expectimax import DEFAULT_DEPTH

        name, depth = NTUPLE_ADVISER, DEFAULT_DEPTH if depth is None else depth
    name = DEFAULT_ADVISER if name is None else name
    return parse_agents([name], depth=depth, weights=weights, **more)[0]


def perfect_player(goal: int | str | None = None, formation: str | None = None) -> AgentSpec:
    """Return the agent that plays a solved grid or a formation's endgame perfectly."""
    return parse_agents([PERFECT_PLAYER], formation=formation, goal=goal)[0]


def _is_survival_network(weights: StrPath) -> bool:
    return not is_tdl_file(weights) and open_tensors(weights).metadata["format"] == SURVIVAL


def _can_play(agent: object) -> bool:
    return callable(agent) or is_batched(agent)


def _place_and_attribute(target: str) -> tuple[str, str]:
    """Split a user's target into its module or file, and the name in that."""
    place, _, attribute = _ROWS_PREFIX.sub("", target).rpartition(":")
    return place, attribute


def _evaluation_spec(option: str, name: Any) -> AgentSpec:
    """Return the spec of an evaluation function, which is named as a user's agent is."""
    if not re.fullmatch(r".+:[\w.]+", str(name)):
        raise InvalidValueError(
            f"{option} must be file.py:function or module:function, not {short_repr(name)}"
        )
    return AgentSpec.parse(name)


def _with_options(agent: Callable[..., Any], options: dict[str, Any]) -> Agent:
    """Return a callable that passes the options on, and keeps the agent's other methods."""
    bound = partial(agent, **options)
    for method in ("start_game", "values"):
        if hasattr(agent, method):
            setattr(bound, method, getattr(agent, method))
    return bound


def _signature(function: Callable[..., Any]) -> inspect.Signature | None:
    with suppress(TypeError, ValueError):  # compiled callables may have none
        return inspect.signature(function)
    return None


def _option_value(option: str, text: str) -> Any:
    """Return an option's text as a number or a bool, if it is one."""
    text = text.strip()
    if option not in _TEXT_OPTIONS:
        for number_type in (int, float):
            with suppress(ValueError):
                return number_type(text)
    return {"true": True, "false": False}.get(text.lower(), text)
