"""The recommendation in words, with all that a reader must not miss."""

from collections.abc import Iterable, Iterator

import numpy as np

from coursekit._shared import counted
from coursekit.planning.analysis import Analysis, Pilot
from coursekit.planning.pilot import USUAL_SIZE
from coursekit.planning.signal import USEFUL_AUC, settling_size
from coursekit.planning.sizing import LARGEST
from coursekit.planning.study import Study, two_figures
from coursekit.sample_size.answer import percent


def joined(words: Iterable[str]) -> str:
    """'a, b and c'."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def goal(study: Study) -> str:
    """The three targets, to follow 'the model'."""
    targets = study.targets
    return (
        f"has a calibration slope of {1 - targets.slope_error:g} to {1 + targets.slope_error:g}, "
        f"an AUC within {targets.auc_lost:g} of the best possible, and a mean absolute "
        f"prediction error of at most {targets.risk_error:g}"
    )


def headline(plan: Analysis) -> list[str]:
    """Sentences: first the recommendation, then the cautions."""
    pilot, study = plan.pilot, plan.study
    if study is None:
        assert pilot is not None
        return [_without_size(pilot), *_about_columns(pilot)]
    if not study.reached:
        return [f"Not reached: these targets need more than {LARGEST:,} patients."]
    cautions = [*_about_model(pilot), *_about_columns(pilot)] if pilot else []
    if pilot and plan.options["size"] is None:
        space = pilot.pairs[0].search.space
        if (most := space.sizes[-1]) < min(len(space.included) + USUAL_SIZE, len(space.names)):
            cautions.append(
                f"In so large a table, only panels of up to {counted(most, 'feature')} were "
                "searched. Ask for a larger size to search more."
            )
    if study.riley and (riley := study.total(study.riley) or 0) > study.analysed:
        recruit = f", so {study.recruits(riley):,} recruited" if study.dropout else ""
        cautions.insert(0, f"Riley's criteria ask for more: {riley:,} patients{recruit}.")
    return [_with_size(plan, study), *cautions]


def _with_size(plan: Analysis, study: Study) -> str:
    size, model = f"Recruit {plan.n:,} patients", "the model"
    if study.dropout:
        size += f", to have {study.analysed:,} after {percent(study.dropout)} are lost"
    if plan.pilot and len(plan.pilot.pairs) > 1:
        size += f" (about {round(study.analysed * study.rarest):,} in the rarest class)"
        model, auc = "the model for each pair of classes", ""
    else:
        size += f" (about {counted(plan.events or 0, 'event')})"
        auc = f" Expect an AUC of about {study.auc_text}."
    if plan.pilot:
        size += f", and measure {joined(plan.features)}"
    share = ("at least " if plan.pilot or study.at_floor else "") + percent(study.targets.assurance)
    return f"{size}. In {share} of such studies, {model} {goal(study)}.{auc}"


def _without_size(pilot: Pilot) -> str:
    if pilot.interaction:
        return (
            f"No size yet: {joined(pilot.interaction)} predict the outcome together, but not "
            "alone. Give a formula with their interaction."
        )
    models = [(pair.model, pair.share) for pair in pilot.pairs if pair.model]
    model, share = max(models, key=lambda each: each[0].auc_limits[1])
    low, high = model.auc_limits
    found = f"the AUC may be anything from {low:.2f} to {high:.2f}"
    if high < USEFUL_AUC:
        return f"No useful signal: {found}, so no sample size is recommended."
    design, auc = model.fit.design, max(round(model.auc, 2), USEFUL_AUC)
    columns = pilot.pairs[0].search.design.X.shape[1]
    size = max(settling_size(auc, design.y.mean(), columns) / share, 1.5 * len(pilot.codes))
    return (
        f"Inconclusive: the pilot is too small to give a sample size, and {found}. A pilot of "
        f"about {two_figures(size):,} patients would settle whether it is as high as {auc:.2f}."
    )


def _about_model(pilot: Pilot) -> Iterator[str]:
    terms = dict.fromkeys(term.name for pair in pilot.pairs for term in pilot.terms(pair))
    if terms and pilot.screened.typed:
        yield f"Your formula seems to lack {joined(terms)}, which no sample size makes up for."
    elif terms:
        yield f"The pilot suggests {joined(terms)}, and the size allows for that."
    close = [pair for pair in pilot.pairs if pair.rival]
    if close and len(pilot.pairs) > 1:
        yield f"For {counted(len(close), 'pair')} of classes, other panels would do about as well."
    elif close:
        yield f"The choice of features is close: {joined(close[0].rival or [])} may do as well."
    if pilot.unsized:
        titles = "; ".join(pair.title for pair in pilot.unsized)
        yield f"The pilot says too little about these pairs, and the size ignores them: {titles}."
    if any(pair.model and pair.model.apparent["auc"] == 1 for pair in pilot.pairs):
        yield (
            "Two classes do not overlap in the pilot, so the size rests on an assumed overlap. "
            "Far fewer patients are needed only to tell them apart."
        )


def _about_columns(pilot: Pilot) -> Iterator[str]:
    screened = pilot.screened
    for name, why in screened.leaks.items():
        if name in screened.left_out:
            yield f"{name} was left out, since {why}. If it is known before the outcome, keep it."
        else:
            yield f"You kept {name}, but {why}. The results may be far too good."
    if screened.incomplete:
        names = joined(f"{name} ({share:.0%})" for name, share in screened.incomplete.items())
        yield f"Left out for missing values: {names}. Keep a column to use it, with fewer patients."


def rare_categories(pilot: Pilot, study: Study) -> list[str]:
    """Categories with under five patients of a class, in the pair that sets the size."""
    pair, found = study.need.pair, []
    assert pair is not None and pair.model is not None
    y = pair.model.fit.design.y
    for name in pilot.features_of(pair):
        column = pair.model.table[name]
        if column.dtype.kind not in "iuf" or column.nunique() == 2:
            for level in column.unique():
                there = y[np.asarray(column == level)]
                if min(there.sum(), len(there) - there.sum()) < 5:
                    counts = f"{counted(int(there.sum()), 'event')} in {len(there)}"
                    found.append(f"{name} = {level} ({counts})")
    return found
