"""From a screened table to the panels, their models, and the study that they need."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from coursekit._shared import Array, check_count, listed, run_chunks
from coursekit.data.design import Sample, read_sample
from coursekit.evaluation.splits import assign_folds, content_order
from coursekit.planning.analysis import Pilot, Source
from coursekit.planning.pairs import Pair, analyse_pair, nested_votes
from coursekit.planning.screening import Screened
from coursekit.planning.signal import SIGNAL_LEVEL, hidden_interaction, signal_p_value
from coursekit.planning.sizing import Targets
from coursekit.planning.study import Study, need_of
from coursekit.planning.terms import curves, turning_curves, with_terms
from coursekit.selection.search_space import MAX_FITS, make_search_space

USUAL_SIZE = 3
USUAL_FITS = 1_000_000  # to 1,000 rows: the work under which panels of the next size are searched
REPEATS, REPEATED_WORK = 3, 600_000  # nested validation is repeated, up to this much work
FITS_PER_PANEL = 30  # five folds, in the search and in each of its five repetitions


def _in_own_order(features: pd.DataFrame, codes: Array) -> pd.DataFrame:
    """The columns in an order that depends only on their values, as the folds then do."""

    def key(name: str) -> bytes:
        ranks = pd.factorize(features[name], sort=True)[0]
        return np.sort(ranks * (codes.max() + 1) + codes).astype(">u4").tobytes()

    return features[sorted(features, key=key)]


def _ordered_sample(screened: Screened, formula: str | None) -> tuple[Sample, Array]:
    """The sample and its class numbers, in an order in which that of the file plays no part."""
    codes = pd.Index(screened.classes).get_indexer(screened.labels)
    features = _in_own_order(screened.features, codes)
    order = content_order(read_sample(features, screened.labels).X, codes)
    features, labels = features.iloc[order], screened.labels.iloc[order]
    if formula is None:
        return read_sample(features, labels), codes[order]
    return read_sample(formula, features.join(labels)), codes[order]


def _search_options(
    sample: Sample, classes: int, options: dict[str, Any], include: list[str]
) -> tuple[dict[str, Any], int]:
    """The arguments of each search, and how often its validation is repeated."""
    k, least, rows = len(sample.encoder.terms), max(len(include), 1), 2 * len(sample.X) / classes
    pairs, size = classes * (classes - 1) // 2, options["size"]

    def panels(size: int) -> int:
        sizes = range(least, min(size, k) + 1)
        return make_search_space(sample.encoder, sizes, include=include).count * pairs

    if size is None:
        work = FITS_PER_PANEL * max(rows, 250) / 1000
        sizes = range(least, len(include) + USUAL_SIZE + 1)
        size = max(s for s in sizes if s == least or panels(s) * work < USUAL_FITS)
    check_count("size", size, least)
    if panels(size) * FITS_PER_PANEL * max(rows, 1000) / 1000 > MAX_FITS:
        raise ValueError(
            f"There are {panels(size):,} panels of up to {size} features, which is too many to "
            "search in these rows. Pass a smaller size=, or leave some columns out."
        )
    repeats = int(np.clip(REPEATED_WORK // (panels(size) * max(rows // 2, 100)), 1, REPEATS))
    return {"size": range(least, min(size, k) + 1), "include": include}, repeats


def analyse_pilot(
    screened: Screened,
    prices: Mapping[str, float] | None,
    targets: Targets,
    options: dict[str, Any],
    source: Source,
) -> tuple[Pilot, Study | None]:
    """Search, check, test and size."""
    sample, codes = _ordered_sample(screened, options["formula"])
    assert sample.table is not None
    table, seed, prevalence = sample.table, options["rng"], options["prevalence"]
    classes, rng = len(screened.classes), np.random.default_rng(seed)
    if prevalence is not None and classes > 2:
        raise ValueError(
            f"A prevalence needs one event: pass event= as one of {listed(screened.classes)}."
        )
    every_pair = list(combinations(range(classes), 2))
    folds = np.array([assign_folds(codes, 5, rng) for _ in range(REPEATS)])

    straight, turning, splines = sample, [], []
    if not screened.typed:
        tried = curves(table)
        splines = [term.spline(table) for term in tried]
        turning = turning_curves(tried, splines, codes, every_pair)
        X = np.hstack([sample.X, *(term.columns(table) for term in turning)])
        sample = replace(sample, X=X, encoder=with_terms(sample.encoder, turning))
    p_value = signal_p_value(straight.X, codes, rng, np.array(splines))

    include = list(sample.encoder.terms) if screened.typed else screened.included
    searching, repeats = _search_options(sample, classes, options, include)
    searching |= {"costs": prices, "budget": options["budget"], "rng": seed}
    chunks = ((sample, codes, folds[:repeats], p, searching, screened.typed) for p in every_pair)
    pairs: list[Pair] = list(run_chunks(analyse_pair, chunks, len(every_pair), "Pairs of classes"))
    votes = nested_votes(pairs, sample.X, folds[0]) if classes > 2 else None

    needs, interaction, study = [], None, None
    if p_value < SIGNAL_LEVEL:
        sizing = ((pair, prevalence, targets, seed) for pair in pairs)
        needs = [need for need in run_chunks(need_of, sizing, len(pairs), "Sizes") if need]
    elif not screened.typed:
        interaction = hidden_interaction(straight.X, codes, straight.encoder)
    if needs:
        need = max(needs, key=lambda need: need.cautious / need.share)
        shares = [prevalence, 1 - prevalence] if prevalence else np.bincount(codes) / len(codes)
        study = Study(need, targets, float(min(shares)), options["dropout"], seed)
    sized = [need.pair.numbers for need in needs if need.pair]
    unsized = [pair for pair in pairs if pair.numbers not in sized]
    pilot = Pilot(source, screened, codes, pairs, turning, votes, p_value, interaction, unsized)
    return pilot, study
