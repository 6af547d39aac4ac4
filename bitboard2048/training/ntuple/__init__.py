"""Trains an n-tuple network to estimate what its own play scores from an afterstate on."""
