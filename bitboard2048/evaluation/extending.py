"""Adding games to a result, which is right only if the same agent plays them.

Two checks tell that. A result has a fingerprint: a hash of each file that its agent was made of.
And the agent plays the result's first games again, which shows the changes that no known file does,
such as weights that it loads itself, or a new version of a built-in agent.
"""

import ast
import hashlib
import inspect
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

import bitboard2048
from bitboard2048._util.files import StrPath, as_path
from bitboard2048._util.messages import Message
from bitboard2048.agents.external import ExternalAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation.comparison import check_same_game
from bitboard2048.evaluation.played import PlayedGames
from bitboard2048.evaluation.players import Player, PlayerSpec
from bitboard2048.evaluation.result import Evaluation, Fingerprint, evaluation_of

_VERSION = "bitboard2048"  # a fingerprint's key for the version of a built-in agent
_MOVES_TO_REPEAT, _MAX_GAMES_TO_REPEAT = 500, 20


def fingerprint(player: Player) -> Fingerprint:
    """Return the SHA-256 of each file of a player's agent and spawner, by the file's name."""
    hashes = dict(_hashes(player.spec.agent))
    if player.options.spawner:
        hashes.update(_hashes(player.options.spawner.source))
    if isinstance(player.agent, ExternalAgent):
        program, *arguments = player.agent._words
        hashes.update(_file_hashes(program, Path(shutil.which(program) or program)))
        for argument in arguments:
            hashes.update(_file_hashes(argument, as_path(argument.rpartition("=")[2])))
    if player.abilities.built_in:
        hashes[_VERSION] = bitboard2048.__version__
    return hashes


def _hashes(source: Any) -> Iterator[tuple[str, str]]:
    """Yield the names and hashes of what is behind an agent's name, an option, or a callable."""
    if isinstance(source, AgentSpec):
        module = source.target.removeprefix("rows:").rpartition(":")[0]
        if source.source is not None:
            yield from _file_hashes(module, Path(source.folder, Path(module).name))
        elif source.folder and (file := getattr(sys.modules.get(module), "__file__", None)):
            yield from _file_hashes(module, Path(file), Path(source.folder))
        for option in source.options.values():
            yield from _hashes(option)
    elif isinstance(source, str | Path):
        yield from _file_hashes(str(source), as_path(source))
    else:
        # Only its own text is hashed: its file may be the very script that asks for more games.
        code = source.func if isinstance(source, partial) else source
        code = code if hasattr(code, "__name__") else type(code)
        is_ours = str(getattr(code, "__module__", "")).startswith("bitboard2048.")
        if code.__name__ != "<lambda>" and not is_ours:
            with suppress(OSError, TypeError):  # it has no source
                yield code.__name__, hashlib.sha256(inspect.getsource(code).encode()).hexdigest()


def _file_hashes(name: str, path: Path, folder: Path | None = None) -> Iterator[tuple[str, str]]:
    """Yield a file's hash, if it is one, and those of the modules in `folder` that it imports."""
    folder, files = folder or path.parent, [path]
    for file in files:  # which grows
        with suppress(OSError, ValueError, SyntaxError, IndexError):
            if file.is_file():
                with file.open("rb") as content:
                    digest = hashlib.file_digest(content, "sha256").hexdigest()
                yield name if file is path else file.relative_to(folder).as_posix(), digest
                if file.suffix == ".py":
                    files += sorted(set(_imported_files(file, folder)) - set(files))


def _imported_files(file: Path, folder: Path) -> Iterator[Path]:
    """Yield every file under `folder` that an import statement in `file` could mean."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                place = file.parents[level - 1] if level else folder
                parts = f"{package}.{alias.name}".strip(".").split(".")
                if parts[0] == "bitboard2048":  # the folder may be a checkout of it
                    continue
                for part in parts:
                    place /= part
                    yield from (place.with_suffix(".py"), place / "__init__.py")


def check_same_run(earlier: Evaluation, spec: PlayerSpec, dataset: StrPath | None) -> None:
    """Refuse to extend a result with another agent's name or settings, or over its dataset."""
    options = spec.options
    check_same_game(earlier, options, "its new games")
    if (spec.name, options.seed) != (earlier.agent, earlier.seed):
        raise InvalidValueError(
            f"cannot add games of {spec.name} on seed {options.seed} "
            f"to {earlier.agent} on seed {earlier.seed}"
        )
    if options.on_illegal != earlier.on_illegal and earlier.illegal.any():
        template = f"its games so far were played with {{on_illegal:{earlier.on_illegal}}}"
        raise InvalidValueError(Message(template))
    if options.on_error != earlier.on_error and earlier.errors.any():
        template = f"its games so far were played with {{on_error:{earlier.on_error}}}"
        raise InvalidValueError(Message(template))
    if dataset is not None and as_path(dataset).exists():
        raise InvalidValueError(
            f"{dataset} exists, and would hold only the new games: name another"
        )


def check_same_agent(earlier: Evaluation, player: Player) -> None:
    """Refuse to extend a result if its agent has changed."""
    if earlier.games and (reason := _sign_of_change(earlier, player)):
        raise InvalidValueError(
            f"cannot add games to the result of {earlier.agent}: {reason}. Evaluate the agent "
            "afresh, and compare the two results"
        )


def _sign_of_change(earlier: Evaluation, player: Player) -> str | None:
    """Return why the player may not be the agent of a result, or None if nothing shows that."""
    recorded, hashes = earlier._fingerprint, fingerprint(player)
    changed = [name for name, digest in recorded.items() if hashes.get(name) != digest]
    if files := [name for name in changed if name != _VERSION]:
        return f"{', '.join(files)} changed after its games were played"
    sound = earlier.errors == 0  # a failed call may have cut any other game short
    if not sound.any():
        return None
    moves_so_far = earlier.moves[sound][: _MAX_GAMES_TO_REPEAT - 1].cumsum()
    count = 1 + int(moves_so_far.searchsorted(_MOVES_TO_REPEAT))
    indexes = earlier._played.indexes[sound][:count].tolist()
    saved = _outcomes([earlier._played], indexes)
    alone = _outcomes(chain.from_iterable(player.play(range(i, i + 1)) for i in indexes), indexes)
    if alone == saved:
        return None
    # An agent with a time limit never repeats a game, and a batched one may do so only among the
    # same other games. So the games are played once more, together and with one more beside them.
    if alone == _outcomes(player.play(range(indexes[0], indexes[-1] + 2)), indexes):
        return "it plays that result's first games differently now, so it has changed"
    if not recorded:
        return "it does not repeat its games, and that result has no record of what it was"
    if changed:
        return f"it does not repeat its games, and those are from version {recorded[_VERSION]}"
    return None


def _outcomes(reports: Iterable[PlayedGames], indexes: list[int]) -> dict[int, tuple[int, int]]:
    """Return the score and the number of moves of each of the games `indexes`."""
    return {
        int(played.indexes[at]): (played.columns["scores"][at], played.columns["moves"][at])
        for played in reports
        for at in np.flatnonzero(np.isin(played.indexes, indexes))
    }


def joined(earlier: Evaluation, later: Evaluation, player: Player) -> Evaluation:
    """Return one result with the games of both. It is partial if any game between is missing."""
    old, new = earlier._played, later._played
    columns = {
        name: np.concatenate([earlier._column(name), later._column(name)])
        for name in old.columns | new.columns
    }
    indexes = np.concatenate([old.indexes, new.indexes])
    played = PlayedGames(indexes, columns, old.move_logs | new.move_logs, old.seconds + new.seconds)
    played = played._replace(first_error=old.first_error or new.first_error)
    is_partial = later.partial or int(indexes.max(initial=-1)) >= len(indexes)
    seconds, stopped = earlier.seconds + later.seconds, earlier.stopped + later.stopped
    result = evaluation_of(player, played, seconds, is_partial, later._fingerprint)
    return replace(result, stopped=stopped, _has_max_tiles=earlier._has_max_tiles)
