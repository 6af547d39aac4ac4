"""`train`."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bitboard2048._util.checks import printable
from bitboard2048.cli import guard
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import notice, progress, write_each
from bitboard2048.errors import FormatError, InvalidValueError

if TYPE_CHECKING:
    from bitboard2048.training import Lap


@shared.with_groups
def train(
    episodes: Annotated[int, Option(metavar="N", help="How many games to play in this run.")],
    out: Annotated[Path, Option(metavar="FILE", help="The weights file, in safetensors.")],
    rule_options: shared.RuleOptions,
    network: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="survival; or n-tuples: small, 4x6, 8x6, or as in 0123,4567.  [default: 4x6]",
        ),
    ] = None,
    method: Annotated[
        str | None, Option(metavar="td|tc", help="TD(0), or temporal coherence.  [default: td]")
    ] = None,
    rate: Annotated[
        float | None,
        Option(metavar="A", help="The learning rate.  [default: 0.1; tc 1; survival 0.25]"),
    ] = None,
    optimism: Annotated[float, Option(metavar="V", help="Every board's value at first.")] = 0,
    threads: Annotated[int, Option(metavar="T", help="With one, a seed repeats exactly.")] = 1,
    seed: shared.Seed = None,
    resume: Annotated[bool, Option("--resume", help="Play N more games from FILE.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that exist.")] = False,
    checkpoint_seconds: Annotated[float, Option(metavar="S", help="How often to save.")] = 300,
    plot: shared.Plot = None,
    pruned: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write a survival network for play alone."),
    ] = None,
    grow: Annotated[
        bool, Option("--grow", help="Let a pruned survival network take new rows again.")
    ] = False,
    teach: Annotated[
        bool, Option("--teach", help="Let a survival network learn from the table of L3 too.")
    ] = False,
    max_bytes: Annotated[
        int, Option(metavar="N", min=100_000, help="The most that --pruned may take.")
    ] = 16_000_000,
) -> None:
    """Train a network by self-play. Ctrl-C saves it."""
    from bitboard2048 import training
    from bitboard2048._util.outputs import sole_writer
    from bitboard2048.cli import charts
    from bitboard2048.tensor_file import SURVIVAL, open_tensors

    held = open_tensors(out).notes["format"] if resume and pruned else None
    if pruned and held != SURVIVAL and (held or (network or "").lower() != "survival"):
        raise InvalidValueError("--pruned is for --network survival")
    if out.resolve() in [path.resolve() for path in (plot, pruned) if path]:
        raise InvalidValueError("--out, --plot and --pruned need a file each")
    renewed = held and pruned and _is_pruned_from(pruned, out)
    kind = guard.NETWORK._replace(beginning=b"") if renewed else guard.NETWORK
    guard.check_outputs([(plot, guard.CHART), (pruned, kind)], overwrite)
    rules = rule_options.rules(start="random") if rule_options.given else None
    played, failure = 0, None
    with sole_writer(pruned) if pruned else nullcontext(), progress(episodes) as advance:

        def report(games: int, lap: "Lap") -> None:
            nonlocal played
            played = games
            advance(games, _status(lap))

        run = partial(
            training.train,
            network,
            episodes,
            out,
            method=method,
            rate=rate,
            optimism=optimism,
            threads=threads,
            seed=seed,
            resume=resume,
            overwrite=overwrite and not (resume and (plot or pruned)),
            checkpoint_seconds=checkpoint_seconds,
            progress=report,
            rules=rules,
            grow=grow,
            teach=teach,
        )
        try:
            result = run()
        except OSError as error:
            if not hasattr(error, "finished"):
                raise
            result, failure = error.finished, error
    if not played:
        notice(f"Interrupted before any game had ended, so {out} was not written.")
        raise typer.Exit(130)
    write_each(
        partial(result.network.save, pruned, max_bytes) if pruned else None,
        partial(charts.draw_learning, result.curve, plot) if plot else None,
        partial(_fail, failure) if failure else None,
    )
    print(printable(f"Saved {out}: {result.episodes:,} games in all, seed {result.seed}"))
    if result.curve:
        print(f"Lately: {_status(result.curve[-1])}; {result.moves_per_second:,.0f} moves a second")
    if result.overflowed:
        print(
            f"{result.overflowed:,} games were ended at two 32768s, which a network cannot merge."
        )
    if result.partial:
        notice(f"Interrupted. To finish, run again with --resume --episodes {episodes - played}")
        raise typer.Exit(130)


def _fail(failure: OSError) -> None:
    raise failure


def _is_pruned_from(pruned: Path, checkpoint: Path) -> bool:
    """Whether it could be made again, so that replacing it loses nothing."""
    from bitboard2048.tensor_file import SURVIVAL, open_tensors

    try:
        small, whole = (open_tensors(path, SURVIVAL).notes for path in (pruned, checkpoint))
    except FormatError:
        return False
    return "training" not in small and small.get("crc32.head") == whole.get("crc32.head")


def _status(lap: "Lap") -> str:
    tiles = [f"{tile}: {rate:.0%}" for tile, rate in lap.tile_rates.items() if rate >= 0.005]
    return "  ".join([f"mean {lap.mean_score:,.0f}", *tiles[-3:]])
