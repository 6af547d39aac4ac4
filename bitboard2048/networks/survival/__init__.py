"""The survival network, which estimates an afterstate's risk: the discounted chance of losing.

A game's score follows from how long it lasts, so there is no need to learn scores. A risk is the
same sort of number at every stage of a game, and it means something to a person.

The network is built like a chess engine's NNUE. `inputs` picks rows of a large table for a board,
`head` turns their sum into a logit, and `corrections` adjusts that for boards that are often met:

    risk = sigmoid(head(sum of the board's rows) + its corrections)

`architecture` says which rows there are, `weights` holds them, `inference` runs the network in
compiled code, and `network` is the class that users see. `training.survival` trains it.
"""
