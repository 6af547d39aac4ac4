"""The survival network, which estimates the risk that a game ends soon.

A game's score follows from how long it lasts, so there is no need to learn the points to come. Risk
is the same kind of number at every stage, and means something to a person. The network is built
like a chess engine's NNUE: `inputs` picks rows of a large table, and `head` turns their sum into a
number.
"""
