"""The plan as a page. No text from the user's file goes into a figure."""

import base64
import platform
import shlex
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from coursekit._shared import render
from coursekit.evaluation.roc import roc_curve
from coursekit.figures.roc import draw_calibration, draw_roc, roc_axes
from coursekit.figures.style import STYLE, picture, png
from coursekit.models.hypotheses import likelihood_ratio_test
from coursekit.planning import headline
from coursekit.planning.analysis import Analysis, Pilot
from coursekit.planning.odds_ratios import odds_ratios
from coursekit.planning.pairs import Pair
from coursekit.planning.signal import PERMUTATIONS, SIGNAL_LEVEL
from coursekit.planning.sizing import CONFIDENCE, LARGEST
from coursekit.planning.study import Study
from coursekit.planning.terms import LEVEL, MAX_CHECKED
from coursekit.sample_size.answer import Answer, percent
from coursekit.sample_size.auditing import all_methods
from coursekit.sample_size.formulas import events_per_variable

IN_THE_MAIN_PART = ("Riley", "Validation", "10 events")


def _pair_section(pilot: Pilot, pair: Pair) -> dict[str, Any]:
    section: dict[str, Any] = {"pair": pair, "ratios": None}
    if pair.model is None:
        return section
    figure = Figure((8, 3.7))
    left, right = figure.subplots(1, 2)
    roc_axes(left)
    draw_roc(left, roc_curve(pair.model.fit.design.y, pair.model.log_odds))
    draw_calibration(right, pair.model.calibration)
    section["figure"] = "data:image/png;base64," + base64.b64encode(png(picture(figure))).decode()
    with suppress(ValueError):  # a formula that cannot be applied to new rows has only coefficients
        section["ratios"] = odds_ratios(pair.model, pilot.features_of(pair))
    return section


def _other_questions(study: Study) -> tuple[str, list[Answer]]:
    """The methods that answer other questions. Those about one term get the weakest."""
    if study.need.pair is None or (model := study.need.pair.model) is None:
        return "", []
    fit = model.fit
    term = max(fit.design.encoder.terms, key=lambda name: likelihood_ratio_test(fit, name).p_value)
    answers = all_methods(fit.design, feature=term, auc=model.auc, rng=study.seed).values()
    others = [answer for answer in answers if not answer.method.startswith(IN_THE_MAIN_PART)]
    return term, sorted(others, key=lambda answer: answer.n or np.inf)


def _reproduction(plan: Analysis) -> str:
    """The command, or for a table that was no file the call, that gives the same report."""
    options = {name: value for name, value in plan.options.items() if value is not None}
    options = {name: value for name, value in options.items() if np.size(value)}
    for name, value in options.items():
        if isinstance(value, Path | np.generic):
            options[name] = value.name if isinstance(value, Path) else value.item()
    source = plan.pilot.source.name if plan.pilot else None
    if plan.pilot and (source is None or isinstance(options.get("costs"), dict)):
        arguments = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return f"ck.plan({'table' if source is None else repr(source)}, {arguments})"
    words = ["coursekit", "plan", source] if source else ["coursekit", "plan"]
    for name, value in options.items():
        flag = "--" + {"rng": "seed"}.get(name, name).replace("_", "-")
        words += [
            f"{flag}={each}" for each in (value if isinstance(value, list | tuple) else [value])
        ]
    return shlex.join([*words, "-o", "report.html"])


def _about_pilot(pilot: Pilot) -> dict[str, Any]:
    with matplotlib.style.context(STYLE):
        sections = [_pair_section(pilot, pair) for pair in pilot.pairs]
    sizes = np.bincount(pilot.codes)
    voting = np.zeros((len(sizes), len(sizes)), int)
    if pilot.votes:
        np.add.at(voting, (pilot.codes, pilot.votes[0]), 1)
    return {"screened": pilot.screened, "sections": sections, "sizes": sizes, "voting": voting}


def _about_study(study: Study, pilot: Pilot | None) -> dict[str, Any]:
    term, others = _other_questions(study)
    return {
        "goal": headline.goal(study),
        "rare": headline.rare_categories(pilot, study) if pilot else [],
        "per_variable": events_per_variable(study.need.parameters, study.need.prevalence),
        "weakest": term,
        "others": others,
    }


def report(plan: Analysis) -> str:
    """The report."""
    pilot, study = plan.pilot, plan.study if plan.n else None
    packages = {"coursekit": "classification-course", "NumPy": "numpy", "SciPy": "scipy"}
    versions = [f"{name} {version(package)}" for name, package in packages.items()]
    return render(
        Path(__file__).with_name("templates") / "plan.html",
        **(_about_pilot(pilot) if pilot else {}),
        **(_about_study(study, pilot) if study else {}),
        plan=plan,
        pilot=pilot,
        study=study,
        several=bool(pilot and len(pilot.pairs) > 1),
        headline=headline.headline(plan),
        reproduction=_reproduction(plan),
        versions=[*versions, f"Python {platform.python_version()}"],
        limits={"signal": SIGNAL_LEVEL, "check": LEVEL, "checked": MAX_CHECKED, "size": LARGEST},
        confidence=CONFIDENCE,
        permutations=PERMUTATIONS,
        whole=lambda value: "not reached" if value is None else f"{int(value):,}",
        fixed=lambda value, digits=3: "" if pd.isna(value) else f"{value:z.{digits}f}",
        share=lambda value: f"{value:.0%}",
        percent=percent,
        joined=headline.joined,
    )
