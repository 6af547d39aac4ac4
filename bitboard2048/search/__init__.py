"""Expectimax, and the interface through which it values positions."""
