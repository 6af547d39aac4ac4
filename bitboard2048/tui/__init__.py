"""The full-screen interface, on Textual: the game, replays, reviews, practice and following."""

import os

# Textual reads this as it is imported. At its own 60 frames a second, a key can wait 16 ms.
os.environ.setdefault("TEXTUAL_FPS", "240")
