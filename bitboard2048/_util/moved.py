"""The module names of earlier versions, which their pickles hold. Each imports today's module."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "agents.features": "networks.features",
    "agents.shrink": "search.shrink",
    "benchmark": "evaluation.benchmark",
    "board": "core.board",
    "checks": "_util.checks",
    "evaluation.results": "evaluation",
    "files": "_util.files",
    "game": "core.game",
    "grid": "core.list_engine",
    "hints": "session.hints",
    "line": "core.merge_rule",
    "machine": "_util.machine",
    "moves": "core.moves",
    "nibbles": "core.nibbles",
    "ntuple": "networks.ntuple",
    "ntuple.kernels": "networks.ntuple.kernels",
    "ntuple.network": "networks.ntuple.network",
    "ntuple.patterns": "networks.ntuple.patterns",
    "position": "core.position",
    "rules": "core.rules",
    "series": "session.series",
    "themes": "core.themes",
    "tiles": "core.tiles",
    "timeline": "core.timeline",
}
_NEW_NAMES = {f"bitboard2048.{old}": f"bitboard2048.{new}" for old, new in MOVED.items()}


class OldNames:
    """A finder and loader for `sys.meta_path`."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _NEW_NAMES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python make a blank one, for `exec_module` to replace."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_NEW_NAMES[module.__name__])
