"""Take the manual's pictures from the running apps: `python tools/screenshot.py docs`."""

import argparse
import asyncio
import re
import tempfile
from contextlib import closing
from pathlib import Path

from bitboard2048 import Game
from bitboard2048._util.files import write_atomically
from bitboard2048.agents import ExpectimaxAgent
from bitboard2048.evaluation import evaluate
from bitboard2048.formats.record import Record
from bitboard2048.review.grading import GradedGame
from bitboard2048.session.play import PlaySession, PlaySettings
from bitboard2048.session.store import Store
from bitboard2048.tui.game_app import GameApp
from bitboard2048.tui.review_app import ReviewApp

SIZE = (80, 24)


def svg_of(app) -> str:
    """Return what a running app shows, as an SVG picture."""
    svg = app.export_screenshot().replace("<svg ", '<svg xml:space="preserve" ', 1)
    # Rich links its font on the web. A README should fetch nothing, so any monospace font serves.
    return re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.S)


async def game_picture(theme: str, home: Path) -> str:
    """Return a picture of a game in progress, with a hint."""
    store, agent = Store(home), ExpectimaxAgent(2)
    session = PlaySession(Game(seed=2048), PlaySettings(store=store, keep_playing=True))
    while session.timeline.moves < 905 and not session.timeline.over:
        session.play(agent(session.timeline.board))
    app = GameApp(session, store, theme)
    with closing(session):
        async with app.run_test(size=SIZE) as pilot:
            await pilot.press("?", "y")
            while not app.scene().message.startswith(("Hint", "No hint", "Game over")):
                await pilot.pause(0.1)
            return svg_of(app)


async def review_picture(theme: str) -> str:
    """Return a picture of a weak player's review, at its turning point."""
    record = Record.from_game(evaluate("montecarlo,playouts=20", games=1, seed=1).game("best"))
    app = ReviewApp(GradedGame(record), theme)
    async with app.run_test(size=SIZE) as pilot:
        await pilot.pause()
        return svg_of(app)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--theme", default="dark")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        game = asyncio.run(game_picture(options.theme, Path(home)))
    write_atomically(options.folder / "game.svg", game.encode())
    graded = asyncio.run(review_picture(options.theme))
    write_atomically(options.folder / "review.svg", graded.encode())


if __name__ == "__main__":
    main()
