"""A person at the game: hints, undo, saving, records and best scores, for any interface."""
