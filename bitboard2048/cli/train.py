"""The command `train`."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bitboard2048._util.checks import printable
from bitboard2048._util.messages import plural
from bitboard2048.cli import guard
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import notice, progress, write_each
from bitboard2048.errors import FormatError, InvalidValueError

if TYPE_CHECKING:
    from bitboard2048.training import Lap, Training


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
    from bitboard2048.solver.cache import cache_folder

    if pruned and not _trains_survival(network, out, resume):
        raise InvalidValueError("--pruned is for --network survival")
    is_renewed = resume and pruned and _is_pruned_from(pruned, out)
    other_outputs = [(plot, guard.CHART), (pruned, guard.ANY_FILE if is_renewed else guard.NETWORK)]
    tables = cache_folder().glob("endgame-*") if teach else ()
    # Whether `out` may be replaced is for `training.train` to say.
    guard.check_outputs([(out, guard.ANY_FILE), *other_outputs], overwrite, inputs=tables)
    guard.check_outputs(other_outputs, overwrite, inputs=[out])
    rules = rule_options.rules(start="random") if rule_options.given else None
    played, failure = 0, None
    with sole_writer(pruned) if pruned else nullcontext(), progress(episodes) as advance:

        def report(games: int, lap: "Lap") -> None:
            nonlocal played
            played = games
            advance(games, _status(lap))

        try:
            result = training.train(
                network,
                episodes,
                out,
                method=method,
                rate=rate,
                optimism=optimism,
                threads=threads,
                seed=seed,
                resume=resume,
                # With --resume, --overwrite is for the other outputs.
                overwrite=overwrite and not (resume and (plot or pruned)),
                checkpoint_seconds=checkpoint_seconds,
                progress=report,
                rules=rules,
                grow=grow,
                teach=teach,
            )
        except OSError as error:
            if not hasattr(error, "finished"):
                raise
            result, failure = error.finished, error  # only the last checkpoint has failed
    if not played:
        notice(f"Interrupted before any game had ended, so {out} was not written.")
        raise typer.Exit(130)
    write_each(
        partial(result.network.save, pruned, max_bytes) if pruned else None,
        partial(charts.draw_learning, result.curve, plot) if plot else None,
        partial(_fail, failure) if failure else None,
    )
    _print_summary(result, out)
    if result.partial:
        notice(f"Interrupted. To finish, run again with --resume --episodes {episodes - played}")
        raise typer.Exit(130)


def _fail(failure: OSError) -> None:
    raise failure


def _trains_survival(network: str | None, out: Path, resume: bool) -> bool:
    from bitboard2048.tensor_file import SURVIVAL, open_tensors

    if resume:
        return open_tensors(out).metadata["format"] == SURVIVAL
    return (network or "").lower() == "survival"


def _is_pruned_from(pruned: Path, checkpoint: Path) -> bool:
    """Return whether `pruned` could be made again from `checkpoint`, so that it is no loss."""
    from bitboard2048.networks.survival.chance import read_chance_fit
    from bitboard2048.tensor_file import SURVIVAL, open_tensors

    try:
        small, whole = open_tensors(pruned, SURVIVAL), open_tensors(checkpoint, SURVIVAL)
        if "training" in small.metadata or read_chance_fit(small):
            return False
    except FormatError:
        return False
    return small.metadata.get("crc32.head") == whole.metadata.get("crc32.head")


def _print_summary(result: "Training", out: Path) -> None:
    print(printable(f"Saved {out}: {plural(result.episodes, 'game')} in all, seed {result.seed}"))
    if result.curve:
        print(f"Lately: {_status(result.curve[-1])}; {result.moves_per_second:,.0f} moves a second")
    if result.overflowed:
        games = plural(result.overflowed, "game")
        print(f"{games} ended early at two 32768s, which a network cannot merge.")


def _status(lap: "Lap") -> str:
    """Return a lap's mean score, and its rates of the three largest tiles that it often made."""
    tiles = [f"{tile}: {rate:.0%}" for tile, rate in lap.tile_rates.items() if rate >= 0.005]
    return "  ".join([f"mean {lap.mean_score:,.0f}", *tiles[-3:]])
