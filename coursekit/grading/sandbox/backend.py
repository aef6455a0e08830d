"""Matplotlib's backend in a student's process. As in Jupyter, `plt.show()` closes the figures."""

from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg as FigureCanvas

from coursekit.grading.sandbox.effects import close_figures

__all__ = ["FigureCanvas", "show"]


def show(*arguments: Any, **options: Any) -> None:
    """Nobody is looking, so nothing is drawn."""
    close_figures()
