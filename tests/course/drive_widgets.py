"""Runs inside a lecture's kernel: takes every live figure to the ends of its controls."""

import gc
import runpy
import warnings
from itertools import count, product
from pathlib import Path

import numpy as np

from coursekit.widgets import recording
from coursekit.widgets.controls import Point
from coursekit.widgets.explorer import Explorer

NAMED = runpy.run_path(str(Path(__file__).with_name("predictions.py")))["NAMED"]
SERIALS = count(1)


def shown(explorer):
    return {part: value for part, value in explorer.canvas.frame.items() if part != "answers"}


def ends(explorer, name):
    control = explorer.controls[name]
    if not isinstance(control, Point):
        last = len(control.options) - 1
        return list(range(last + 1)) if isinstance(control.value, str) else [0, last]
    left, top, right, bottom = explorer.canvas.frame["handles"][name]["bounds"]
    return [[across, down] for across in (left, right) for down in (top, bottom)]


def move(explorer, name, value):
    """Change a control as the browser does, so that the callbacks run and their errors show."""
    explorer.canvas.moves = {**explorer.canvas.moves, name: [next(SERIALS), value]}
    assert "nan" not in explorer.text.lower().split(), (explorer.values, explorer.text)


def drive(explorer):
    start, first = dict(explorer.values), shown(explorer)
    for name in explorer.controls:
        frames = []
        for value in ends(explorer, name):
            move(explorer, name, value)
            frames.append(shown(explorer))
        assert any(
            (f["picture"], f["text"]) != (first["picture"], first["text"]) for f in frames
        ), f"{name} changes nothing"
        explorer.set(**start)
        assert shown(explorer) == first, f"{name} leaves something behind"
    corners = list(product(*(ends(explorer, name) for name in explorer.controls)))
    for i in np.random.default_rng(0).permutation(len(corners))[:16]:
        for name, value in zip(explorer.controls, corners[i], strict=True):
            move(explorer, name, value)


def check_predictions(explorer):
    """The site records each setting that the lecture names, and its caption bears the text out."""
    start, stops = dict(explorer.values), recording.stops(explorer)
    recorded = [
        {name: stops[name][i] for name, i in zip(stops, setting, strict=True)}
        for setting in recording.settings(explorer)
    ]
    for words, setting, caption in NAMED[explorer.draw.__qualname__.split(".")[0]]:
        assert start | setting in recorded, f"The site cannot show this: {words}"
        assert caption in explorer.set(**start | setting).text, (words, explorer.text)
    explorer.set(**start)


def drive_all():
    warnings.simplefilter("error", RuntimeWarning)
    explorers = [item for item in gc.get_objects() if type(item) is Explorer]
    for explorer in explorers:
        check_predictions(explorer)
        drive(explorer)
    return len(explorers)
