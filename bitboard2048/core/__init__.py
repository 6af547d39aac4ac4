"""The game itself, in the standard library alone: its rules, the list engine, `Board`, `Game`."""
