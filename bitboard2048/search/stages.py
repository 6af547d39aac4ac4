"""The stages of a 4x4 game, in each of which the sum of the tiles grows by 1,024.

In a tidy game, the binary digits of a stage's number are the tiles from 1024 up that it begins
with. Stage 27 is 11011 in binary, so it has 16384, 8192, 2048 and 1024. It ends by making another
1024, which merges on into 4096.
"""

STAGE_SUM = 1024
SETTLING = 160  # a stage begins this far past its round sum, by when the large merges are made


def first_sum(stage: int) -> int:
    """Return the sum of the tiles at which a stage after the first begins."""
    return stage * STAGE_SUM + SETTLING
