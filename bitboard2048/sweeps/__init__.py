"""Looks to the end of a 4x4 endgame, by exact backups over the boards that good play meets.

A move keeps the sum of the tiles, so the afterstates of an endgame fall into layers by that sum,
and good play meets only a few thousand in each. A sweep over the layers has two passes:

1. Forward, probability is pushed from the start. In each layer the likeliest boards are *expanded*:
   every new tile and every reply to it is listed.
2. Backward, an expanded board gets the mean, over its new tiles, of its best reply's value. A board
   that is not expanded gets a guess, from the survival network and a fit to the boards that are.

The graph is kept from one sweep to the next. Each board has two chances of losing. The *expected*
one trusts the guesses. The *cautious* one adds a margin to each guess, and moves are chosen by it:
otherwise the best of many guesses would be just the luckiest one.

    stretch   what is looked at: the goal, and how far the sum of the tiles may grow
    boards    listing replies, and finding a board again
    guesses   the value of a board that is not expanded
    guesser   the network, and each layer's model for those guesses
    passes    the inner loops of the two passes
    layers    the boards that have one sum, and their arrays
    graph     all the layers, and one sweep over them
    threads   running the segments of a pass side by side
    budget    how many sweeps to make, and how wide
    policy    playing by a finished graph
    measure   playing many games by a policy, to see what it really makes
    lessons   the moves of a graph that are worth a place in `expert`'s book
    look      a policy as an agent uses it: on real boards, and for goals past the horizon
"""
