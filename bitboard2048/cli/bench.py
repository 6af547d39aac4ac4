"""The `bench` command."""

import platform

from bitboard2048.cli import options as shared
from bitboard2048.cli.output import notice, print_json
from bitboard2048.errors import Bitboard2048Error


def bench(as_json: shared.Json = False) -> None:
    """Time both engines and all three speeds on the same seeded games."""
    import numba

    from bitboard2048 import __version__
    from bitboard2048.evaluation import benchmark

    notice("Timing...")
    timings = benchmark.time_all()
    signatures = {timing.signature: timing.name for timing in timings if timing.signature}
    if len(signatures) > 1:
        raise Bitboard2048Error(f"the engines disagree, which is a bug: {signatures}")
    [signature], cpu = signatures, benchmark.cpu_name()
    bits, vectors = benchmark.vector_width()
    versions = {
        "bitboard2048": __version__,
        "python": platform.python_version(),
        "numba": numba.__version__,
    }
    if as_json:
        speeds = {timing.name: timing.moves_per_second for timing in timings}
        machine = {"cpu": cpu, "vector_bits": bits, "vectors": vectors, "versions": versions}
        print_json(machine | {"signature": signature, "moves_per_second": speeds})
        return
    print(", ".join(f"{name} {version}" for name, version in versions.items()))
    print(f"{cpu}, {bits}-bit vectors ({vectors})")
    for title, of_games in (("Whole random games", True), ("Slides alone", False)):
        print(f"\n{title:<38}{'moves a second':>16}")
        for timing in timings:
            if bool(timing.signature) == of_games:
                print(f"  {timing.name:<36}{timing.moves_per_second:>16,.0f}")
    print(f"\nSignature: {signature} (the same on every machine)")
