"""Trains the survival network by self-play, a stage or two of a game at a time.

learner      the state of a run: the threads' shared weights, the rate, checkpoints
td_lambda    self-play on 4x4: plays episodes, and works out each afterstate's target
episodes     where those episodes start and end
sweeping     self-play on 3x4: which stage to sweep, from which boards, and learning from it
sweep        the compiled sweep over a stage, which finds afterstates and their target risks
stages       each stage's first boards, how often it is lost, and the score that follows from that
discounting  how a risk is carried back by one move
model        the network in floats, and one step of gradient descent
corrections  how the correction table learns
formations   start boards in the formations that people play
teaching     supervised targets from an endgame table
"""
