"""Trains the survival network by self-play, with TD(lambda) on afterstates.

learner      the state of a run: the threads' shared weights, the rate, checkpoints
self_play    the loop that plays episodes and works out each afterstate's target
episodes     where an episode starts and ends
stages       how often each stage is lost, and the score of a whole game that follows from that
discounting  how a risk is carried back by one move
model        the network in floats, and one step of gradient descent
corrections  how the correction table learns
formations   start boards in the formations that people play
teaching     supervised targets from an endgame table
"""
