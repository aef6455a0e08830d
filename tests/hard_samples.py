"""Simulated samples on which a shortcut is most likely to go wrong."""

import numpy as np
from scipy.special import expit

KINDS = ["normal", "noise", "near-separated", "heavy-tailed", "tied", "rare", "nearly collinear"]


def sample(kind, seed, n=None):
    rng = np.random.default_rng(seed)
    n = n or int(rng.choice([25, 70, 300]))
    X = rng.normal(size=(n, 12)) + 0.5 * rng.normal(size=(n, 1))
    strength = {"noise": 0, "near-separated": 8}.get(kind, 1)
    y = rng.random(n) < expit(strength * X[:, :3] @ [1, -1, 0.7])
    y[:8] = np.arange(8) % 2
    if kind == "heavy-tailed":
        X = X / np.abs(rng.normal(size=X.shape))
        X[0, 3] = 1e45  # beyond float32, when this row is tested
    elif kind == "tied":
        X = np.column_stack([X[:, :6].round(), X[:, 6:] > 0])
    elif kind == "rare":
        X[:, 4:] = X[:, 4:] > 2
    elif kind == "nearly collinear":
        X[:, 8:] = X[:, :4] + X[:, 8:] * [0, 2e-4, 1e-2, 0.1]
    return X, y
