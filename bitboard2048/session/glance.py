"""To be deleted once its test imports from `hints`."""

from bitboard2048.session.hints import quick_hint

glance = quick_hint
