"""A person's games, for any interface: play, hints, saves, the history, following and practice."""
