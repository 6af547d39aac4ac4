"""Take the README's picture from the running game: `python tools/screenshot.py docs/game.svg`."""

import argparse
import asyncio
import re
import tempfile
from pathlib import Path

from bitboard2048 import Game, Rules
from bitboard2048._util.files import write_atomically
from bitboard2048.agents import ExpectimaxAgent
from bitboard2048.core.rules import parse_size
from bitboard2048.session.play import PlaySession
from bitboard2048.session.series import Series
from bitboard2048.session.store import Store
from bitboard2048.tui.game_app import GameApp


async def picture(rules: Rules, moves: int, theme: str, home: Path) -> str:
    store = Store(home)
    session = PlaySession(Series(Game(rules, 2048)), store=store)
    agent = ExpectimaxAgent(2 if rules.rows * rules.cols <= 16 else 1)
    while session.timeline.moves < moves and not session.timeline.over:
        session.play(agent(session.timeline.board))
    app = GameApp(session, store, theme, keep_playing=True)
    async with app.run_test(size=(80, 24)) as pilot:
        await pilot.press("?")
        while not app.scene().message.startswith(("Hint", "No hint", "Game over")):
            await pilot.pause(0.1)
        svg = app.export_screenshot().replace("<svg ", '<svg xml:space="preserve" ', 1)
    session.close()
    # Rich links its font on the web. A README should fetch nothing, so any monospace font serves.
    return re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--size", type=parse_size, default=(4, 4))
    parser.add_argument("--base", type=int, default=2)
    parser.add_argument("--moves", type=int, default=905)
    parser.add_argument("--theme", default="dark")
    options = parser.parse_args()
    rules = Rules(*options.size, options.base)
    with tempfile.TemporaryDirectory() as home:
        svg = asyncio.run(picture(rules, options.moves, options.theme, Path(home)))
    write_atomically(options.out, svg.encode())


if __name__ == "__main__":
    main()
