"""Firth's objective can have several peaks in a small sample. The highest one counts."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit

import coursekit as ck
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.peaks import is_highest


def penalised(beta, X, y):
    t = X @ beta
    information = (X.T * expit(t) * expit(-t)) @ X + 1e-300 * np.eye(len(beta))
    return log_expit((2 * y - 1) * t).sum() + np.linalg.slogdet(information)[1] / 2


# In each of these samples, the peak that is nearest to the usual starts is not the highest.
@pytest.mark.parametrize(("seed", "j"), [(2, 0), (5, 1), (30, 0), (40, 3), (58, 1), (86, 1)])
def test_no_general_optimiser_finds_a_higher_peak(seed, j):
    rng, k = np.random.default_rng(seed), 2 + seed % 3
    sizes = (12, 12) if seed % 2 else (5, 11)
    X, y = ck.LogisticPopulation([0, 3, -2, 1, 1][: k + 1]).draw(sizes=sizes, rng=rng)
    X = np.exp(X) if seed % 5 == 0 else X
    fit, X = ck.fit_logistic(X, y, firth=True), np.column_stack([np.ones(len(y)), X])
    top = penalised(fit.coef.to_numpy(), X, y)
    for limit in fit.conf_int().iloc[j]:

        def fall(rest, limit=limit):
            return 2 * (top - penalised(np.insert(rest, j, limit), X, y))

        starts = np.delete(fit.coef.to_numpy(), j) * rng.uniform(0, 4, (25, 1))
        least = min(minimize(fall, start + rng.normal(size=k)).fun for start in starts)
        assert least == pytest.approx(3.841459, abs=1e-4)


def test_a_peak_is_proved_to_be_the_highest_only_if_it_is():
    proved = lower = 0
    for seed in range(150):
        rng, n = np.random.default_rng(seed), [10, 16, 100][seed % 3]
        Z = np.vstack([np.ones(n), rng.standard_t(2 if n < 100 else 20, (2, n))])
        y = (rng.random(n) < expit(Z[1] * (8 if n < 100 else 0.7))).astype(float)
        objective = Objective(Z, y, rng.integers(1, 3, n).astype(float), firth=True)
        peaks = solve(objective, rng.normal(0, 5, (40, 3)))
        sure, is_lower = is_highest(objective, peaks), peaks.value < peaks.value.max() - 1e-8
        assert not (sure & is_lower).any()
        proved, lower = proved + sure.any(), lower + (is_lower & peaks.converged).any()
    assert proved >= 10 and lower >= 5  # both kinds of sample were met
