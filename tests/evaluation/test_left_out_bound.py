"""Leave-one-out and the bootstrap skip most refits, and give the answer of all of them."""

import pickle

import numpy as np
import pytest
from hard_samples import sample
from numpy.testing import assert_allclose, assert_array_equal

import coursekit as ck
from coursekit.evaluation.optimism import _weighted_auc
from coursekit.models.left_out import one_step_scores
from coursekit.models.logistic import LogisticFit

KINDS = ["normal", "noise", "near-separated", "heavy-tailed", "tied", "rare"]


def fits(kind, sizes):
    """Those of some samples that have an estimate."""
    for seed, n in enumerate(sizes):
        X, y = sample(kind, seed, n)
        try:
            yield ck.fit_logistic(X[:, [0, 1, 2, 7]], y)
        except (ck.SeparationError, ck.CollinearityError):
            continue


@pytest.mark.parametrize("kind", KINDS)
def test_one_step_is_within_its_bound_of_every_refit(kind):
    shares = []
    for fit in fits(kind, [20, 30, 45, 60, 100, 250]):
        found = fit.estimate
        scores, bound = one_step_scores(found.objective, found.theta, found.covariance)
        exact, quick = fit.leave_one_out(), ck.loo_error(fit)
        shares += list(
            np.abs(scores - exact.scores)[np.isfinite(bound)] / bound[np.isfinite(bound)]
        )
        assert_array_equal(quick.wrong, (exact.scores > 0) != fit.codes)
        assert quick.counts == exact.counts
    assert len(shares) > 50 and 0.01 < max(shares) <= 1


def test_a_row_that_alone_prevents_separation_is_refitted():
    found = ck.loo_error(ck.fit_logistic(np.arange(12), [0, 0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 1]))
    assert found.n_separated == 2


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ 0 + a + b", "y ~ a + offset(b)"])
def test_the_scores_are_those_of_plain_refits(formula):
    X, y = sample("normal", 1, 40)
    table = {"a": X[:, 0], "b": X[:, 1], "y": y}
    found, plain = ck.loo_error(ck.fit_logistic(formula, table)), []
    for left in np.eye(40, dtype=bool):
        rest, row = ({name: v[rows] for name, v in table.items()} for rows in (~left, left))
        plain += list(ck.fit_logistic(formula, rest).score(row))
    assert_array_equal(found.wrong, (np.array(plain) > 0) != y)
    assert_allclose(pickle.loads(pickle.dumps(found)).scores, plain, atol=1e-7)


def test_a_large_sample_needs_hardly_any_refit(monkeypatch):
    refits, refit = [], LogisticFit.refit
    monkeypatch.setattr(LogisticFit, "refit", lambda f, w: refits.append(len(w)) or refit(f, w))
    found = ck.loo_error(ck.fit_logistic(*sample("normal", 0, 20_000)))
    assert "in 20,000 observations" in repr(found) and sum(refits) < 5


@pytest.mark.parametrize("kind", KINDS)
def test_the_bootstrap_equals_that_of_exact_refits(kind, monkeypatch):
    rules = list(fits(kind, [40, 80, 300]))
    quick = [ck.bootstrap_error(rule) for rule in rules]
    monkeypatch.setattr("coursekit.models.solver.screening.MIN_WORK", np.inf)
    exact = [ck.bootstrap_error(rule) for rule in rules]
    assert rules and [(e.rate, e.counts) for e in quick] == [(e.rate, e.counts) for e in exact]


@pytest.mark.parametrize("decimals", [0, 9])
def test_a_weighted_auc_is_that_of_the_repeated_rows(decimals):
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    scores, drawn = rng.normal(size=(20, 30)).round(decimals), rng.poisson(1, (20, 30))
    plain = [ck.auc(y.repeat(d), s.repeat(d)) for s, d in zip(scores, drawn, strict=True)]
    assert_allclose(_weighted_auc(y, scores, drawn), plain, rtol=1e-14)


@pytest.mark.parametrize(
    ("label", "work"),
    [
        ("Refitting", lambda X, y: ck.bootstrap_error(ck.fit_fisher(X, y), 4000)),
        (
            "your rule",
            lambda X, y: ck.kfold_error(ck.fit_rule(lambda *_: lambda Z: Z[:, 0] > 0, X, y)),
        ),
        ("Profiling", lambda X, y: ck.fit_logistic(X, y).profile("x1", np.linspace(0, 1, 70))),
    ],
)
def test_long_refits_show_progress(label, work, monkeypatch):
    shown = []
    monkeypatch.setattr("tqdm.tqdm.__iter__", lambda bar: shown.append(bar) or iter(bar.iterable))
    monkeypatch.setattr(
        "tqdm.tqdm.__init__",
        lambda bar, items, name, *_, **__: vars(bar).update(
            iterable=items, name=name, disable=True
        ),
    )
    work(*sample("normal", 0, 300))
    assert any(label in bar.name for bar in shown)
