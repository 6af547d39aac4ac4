"""Teaches a small neural network the risks that `expert` sees, and puts it inside the search.

python examples/neural.py [ROUNDS]

It needs only NumPy, and takes a few minutes. In each round the network plays some games, `expert`
gives the risk of every move in them, and the network is fitted to those risks.
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

from bitboard2048 import batch
from bitboard2048.agents import ExpectimaxAgent, ExpertAgent
from bitboard2048.evaluation import evaluate

LAYERS = (256, 128, 32, 1)  # the input is 16 planes for each of 16 cells
LEAST_RISK = 1e-7
STEP_BOARDS = 512


class RiskNetwork:
    """A perceptron that predicts the logarithm of an afterstate's risk, and is trained by Adam."""

    def __init__(self, random):
        self.weights = [
            random.standard_normal((inputs, outputs), np.float32) * inputs**-0.5
            for inputs, outputs in pairwise(LAYERS)
        ]
        self.biases = [np.zeros(outputs, np.float32) for outputs in LAYERS[1:]]
        self.moments = [np.zeros((2, *p.shape), np.float32) for p in self.weights + self.biases]

    def __call__(self, afterstates):
        """Return what the search averages: 1 less the risk itself, not its logarithm."""
        log_risks = self.activations(afterstates)[-1].astype(np.float64)
        return 1 - np.exp(np.minimum(log_risks, 0))

    def activations(self, afterstates):
        layers = [batch.one_hot(afterstates).reshape(-1, LAYERS[0]).astype(np.float32)]
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            layers.append(np.maximum(layers[-1] @ weights + biases, 0))
        return [*layers, layers[-1] @ self.weights[-1] + self.biases[-1]]

    def learn(self, afterstates, log_risks, rate):
        """Take one step down the squared error."""
        *inputs, output = self.activations(afterstates)
        error = (output - log_risks[:, None]) / len(output)
        weight_gradients, bias_gradients = [], []
        for weights, layer in zip(self.weights[::-1], inputs[::-1], strict=True):
            weight_gradients.insert(0, layer.T @ error)
            bias_gradients.insert(0, error.sum(axis=0))
            if layer is not inputs[0]:
                error = error @ weights.T * (layer > 0)
        parameters, gradients = self.weights + self.biases, weight_gradients + bias_gradients
        for parameter, gradient, (mean, square) in zip(
            parameters, gradients, self.moments, strict=True
        ):
            gradient += 1e-6 * parameter  # unused weights decay, and no moment gets subnormal
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 + 1e-20 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)


def searching(network, depth):
    """Values are chances of surviving, so the moves' points do not count, and a loss is worth 0."""
    return ExpectimaxAgent(depth, evaluate_batch=network, gains=False, dead=0)


def examples_from_play(network, games, seed):
    """Return the afterstates of the network's own games, their log risks, and its mean score."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "games.npz")
        result = evaluate(searching(network, 1), games=games, seed=seed, dataset=path)
        with np.load(path) as dataset:
            boards = dataset["boards"]
    risks = 1 - ExpertAgent(depth=1).batch_values(boards)  # (n, 4), NaN where a move is blocked
    legal = ~np.isnan(risks)
    log_risks = np.log(np.maximum(risks[legal], LEAST_RISK)).astype(np.float32)
    return batch.afterstates(boards)[legal], log_risks, result.mean_score


def train(rounds, games=1000):
    random = np.random.default_rng(0)
    network = RiskNetwork(random)
    for number in range(rounds):
        afterstates, log_risks, score = examples_from_play(network, games, seed=number)
        print(f"round {number + 1}: scores {score:,.0f}, learns from {len(log_risks):,} boards")
        rate = 2e-3 * (1 - number / rounds)
        for _ in range(len(log_risks) // STEP_BOARDS):
            chosen = random.integers(len(log_risks), size=STEP_BOARDS)
            turned = batch.symmetries(afterstates[chosen])[:, random.integers(8)]
            network.learn(turned, log_risks[chosen], rate)
    return network


if __name__ == "__main__":
    network = train(rounds=int(sys.argv[1]) if len(sys.argv) > 1 else 6)
    for depth, games in ((1, 1000), (2, 100)):
        result = evaluate(searching(network, depth), games=games, seed=100)
        print(f"depth {depth}: a mean score of {result.mean_score:,.0f} in {games} games")
