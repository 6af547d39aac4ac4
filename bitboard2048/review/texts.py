"""To be deleted once its callers import from `results`."""

from bitboard2048.review.results import describe_ending as describe_ending
