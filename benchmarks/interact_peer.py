"""Runs in a kernel: an explorer's own figure, redrawn the usual way by ipywidgets.interact."""

import inspect
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit

import coursekit as ck
from coursekit.widgets.controls import Point, Slider


def make(name: str) -> Any:
    """A widget. One that takes a lecture's results gets simulated ones of about their size."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((5000, 20))
    risk = expit(X[:, 0] + X[:, 1])
    y = (rng.random(len(X)) < risk).astype(int)
    penalties = np.geomspace(0.1, 100, 14).round(1)
    paths = {
        method: np.outer(1 / (1 + penalties), rng.standard_normal(21))
        for method in ("ridge", "lasso")
    }
    arguments: dict[str, Any] = {
        "choose_the_penalty": (penalties.tolist(), paths, X, y, risk),
        "decision_curve": (y[:300], risk[:300]),
        "divide_the_budget": (0.4 + 0.1 / np.arange(1, 21), [170] * 20, 1.0),
    }
    return getattr(ck.widgets, name)(*arguments.get(name, ()))


def with_interact(explorer: Any) -> None:
    """Show the same controls and drawing; a point's first coordinate becomes a slider."""
    ck.use_style()
    controls, points = {}, {}
    for name, control in explorer.controls.items():
        if isinstance(control, Point):
            low, high = explorer.limits(name)[0]
            points[name] = control.value[1]
            control = Slider(name, low, high, (high - low) / 100, control.value[0])
        options = list(control.options)
        kind = ipywidgets.Dropdown if isinstance(control.value, str) else ipywidgets.SelectionSlider
        controls[name] = kind(options=options, index=control.position(control.value))
    staged = list(inspect.signature(explorer.stage).parameters)[1:]

    def redraw(**values: Any) -> None:
        values |= {name: (values[name], y) for name, y in points.items()}
        figure = plt.figure(figsize=explorer.figure.get_size_inches())
        explorer.stage(figure, **{name: values[name] for name in staged})
        for ax in figure.axes:
            ax.set_autoscale_on(False)
        text = explorer.draw(*figure.axes, **values)
        plt.show()
        print(text)

    ipywidgets.interact(redraw, **controls)
