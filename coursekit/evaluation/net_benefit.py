"""Net benefit: the value of acting on predicted probabilities, for a decision curve."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit._shared.types import Label
from coursekit.data.outcome import as_index
from coursekit.evaluation.calibration import check_probabilities
from coursekit.evaluation.roc import read_scores

COLUMNS = ("model", "treat_all", "treat_none")


def net_benefit(
    y: ArrayLike, probability: ArrayLike, thresholds: ArrayLike, *, event: Label = None
) -> pd.DataFrame:
    """Compute the net benefit of treating those whose probability is above each threshold.

    At threshold c it is (true positives − false positives × c / (1 − c)) / n. Use observations
    that the model was not fitted to, with the prevalence of the population to be treated.

    Parameters
    ----------
    y : array of shape (n,)
        The class labels.
    probability : array of shape (n,)
        The predicted probabilities of the event.
    thresholds : float or array of shape (m,)
        The cut-offs, each at least 0 and below 1.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.

    Returns
    -------
    DataFrame
        One row for each threshold, with the columns model, treat_all and treat_none.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.net_benefit([0, 0, 1, 1], [0.1, 0.3, 0.4, 0.8], [0.2, 0.5])["model"].tolist()
    [0.4375, 0.25]
    """
    y, p, _ = read_scores(y, probability, event)
    check_probabilities(p)
    c = np.array(thresholds, ndmin=1)
    if c.ndim != 1 or not c.size or c.dtype.kind not in "iuf" or not ((c >= 0) & (c < 1)).all():
        raise ValueError(
            "thresholds must be one or more numbers, each at least 0 and below 1 "
            f"(write 0.25 for 25%), but is {thresholds!r}."
        )
    events, others = p.compress(y), p.compress(~y)
    events.sort()
    others.sort()
    true_positives = len(events) - events.searchsorted(c, "right")
    false_positives = len(others) - others.searchsorted(c, "right")
    odds = c / (1 - c)
    benefits = [true_positives - odds * false_positives, len(events) - odds * len(others), 0 * odds]
    values = np.transpose(benefits) / len(y)
    return pd.DataFrame(values, pd.Index(c, name="threshold"), as_index(COLUMNS), copy=False)
