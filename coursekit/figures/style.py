"""One look for every figure, and one way to show a figure with its description."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

STYLE = Path(__file__).with_name("course.mplstyle")

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
CLASS_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
CLASS_MARKERS = ("o", "^", "s", "D", "v", "P")
# For lines that are not classes: a fit, the truth, a second and a third method, a guide.
INK, GREEN, PURPLE, OCHRE, GREY = "#222222", "#009E73", "#9B4F96", "#B8860B", "#888888"
CARDIAC_GROUPS = ("B1", "A3", "A1", "B2")  # the first two are also drawn alone, as classes 0 and 1


def class_looks(names: Iterable[str]) -> list[tuple[str, str]]:
    """The colour and the marker of each class. A cardiac group has the same in every lecture."""
    names = list(names)
    looks = list(zip(CLASS_COLOURS, CLASS_MARKERS, strict=True))
    if set(names) == set(CARDIAC_GROUPS):
        return [looks[CARDIAC_GROUPS.index(name)] for name in names]
    if len(names) > len(looks):
        raise ValueError(f"A figure can tell up to {len(looks)} classes apart.")
    return looks[: len(names)]


def use_style() -> None:
    """Give figures the look of the course, and print arrays and tables to few digits.

    Examples
    --------
    >>> import numpy as np
    >>> import coursekit as ck
    >>> import matplotlib, pandas as pd
    >>> with matplotlib.rc_context(), np.printoptions(), pd.option_context("display.precision", 6):
    ...     ck.use_style()
    ...     print(np.array([1 / 3]))
    [0.3333]
    """
    import pandas as pd

    matplotlib.style.use(STYLE)
    np.set_printoptions(precision=4, suppress=True, legacy="1.25")
    pd.set_option("display.precision", 4)


def literal(name: object) -> str:
    """A user's name as a label: a dollar sign starts no formula, and "_x" stays in the legend."""
    text = str(name).replace("$", r"\$")
    return f"\u200b{text}" if text.startswith("_") else text


def picture(figure: Figure) -> Image.Image:
    """The figure as an image."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def png(image: Image.Image) -> bytes:
    """The bytes of an image, with no date or version in them."""
    file = BytesIO()
    image.save(file, "png")
    return file.getvalue()


def show(figure: Figure, alt: str) -> None:
    """Show a figure in a notebook, with a description for those who cannot see it.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure.
    alt : str
        What the figure shows.

    Examples
    --------
    >>> import coursekit as ck
    >>> from matplotlib.figure import Figure
    >>> ck.show(Figure(), "An empty figure.")  # doctest: +ELLIPSIS
    {'image/png': ...}
    """
    import matplotlib.pyplot as plt
    from IPython.display import display

    plt.close(figure)
    data = {"image/png": png(picture(figure)), "text/plain": alt}
    display(data, metadata={"image/png": {"alt": alt}}, raw=True)
