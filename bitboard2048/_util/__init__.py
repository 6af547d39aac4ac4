"""Plumbing that knows nothing of the game: argument checks, files, messages and processes."""
