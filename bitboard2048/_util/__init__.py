"""Plumbing that knows nothing of the game: argument checks, files and the machine."""
