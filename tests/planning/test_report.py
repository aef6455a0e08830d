"""The report: its figures agree with each other, and it prints whole."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from browser import chromium_page
from scipy.special import expit

import coursekit as ck


def cells(page, name):
    table = re.search(f'<table (?:id|class)="{name}">.*?<tbody>(.*?)</table>', page, re.S)[1]
    rows = re.findall("<tr>(.*?)</tr>", table, re.S)
    return [re.findall("<td.*?>(?:<strong>)?(.*?)<", row) for row in rows]


def number(text):
    return float(text.replace(",", "").strip("%"))


def random_plan(seed):
    """Skewed, whole and rare features; rare or common events; weak to separated classes."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(60, 260))
    table = pd.DataFrame({"a": rng.normal(size=n), "b": rng.lognormal(size=n)})
    table["site"] = rng.permutation(["rare"] * 3 + list(rng.choice(["p", "q"], n - 3)))
    table["count"] = rng.poisson(1, n)
    t = rng.choice([0.7, 1.5, 6]) * (table["a"] + 0.5 * (table["site"] == "q"))
    table["y"] = rng.random(n) < expit(t - rng.uniform(0, 1.5))
    model = [{"size": 2}, {"include": ["site"], "size": 2}, {"formula": "y ~ a + log(b) + site"}]
    options = {"dropout": rng.choice([0, 0.15]), "prevalence": [None, 0.04][seed % 2]}
    return ck.plan(table, "y", keep=["a"], **model[seed % 3], **options, rng=seed)


@pytest.mark.parametrize(
    "seed", [pytest.param(s, marks=[pytest.mark.slow] * (s >= 3)) for s in range(30)]
)
def test_every_figure_describes_the_recommended_size(seed):
    plan = random_plan(seed)
    page = html.unescape(re.sub('src="[^"]*"', "", plan.html))
    assert not re.search(
        r"\b(nan|inf|None)\b|<details|\w\.[A-Z][a-z]+ ", page.split("</style>")[-1]
    )
    if plan.n is None:
        assert "Recruit" not in page and "Inconclusive" in page
        return
    *recruited, analysed, events, success = cells(page, "sizes")[0]
    assert number([*recruited, analysed][0]) == plan.n and number(events) == plan.events
    assert plan.n * (1 - plan.options["dropout"]) == pytest.approx(number(analysed), abs=1)
    for words in "studies of {} patients achieved", "{} patients, with about":
        assert words.format(analysed) in page
    met = [number(row[-1]) for row in cells(page, "delivered")]
    assert 77 <= number(success) <= min(met)  # 80, less two Monte Carlo errors
    assert all(number(n) < number(analysed) for n in re.findall(r"half of them, (\S+)", page))

    auc = cells(page, "performance")[0][1]
    assert f"Expect an AUC of about {auc}." in page and f"was {auc}." in page
    low, high = re.search(r"for the AUC is (\S+) to (\d\.\d+)", page).groups()
    assert float(low) <= float(auc) <= float(high)
    assert "overlap" not in page or float(auc) >= 0.9
    largest = max(number(row[-2]) for row in cells(page, "validation"))
    assert f"would require {largest:,.0f} patients" in page
    riley = re.search(r"\(2019\) require (\S+)", page)
    assert ("ask for more" in page) == bool(riley and number(riley[1]) > number(analysed))


def test_nothing_is_wider_than_a_sheet_of_a4():
    table = ck.GaussianPopulation([0, 0], [1.5, 1]).sample(100, rng=1)
    table.columns = ["a_very_long_name_" * 8, "b", "y"]
    with chromium_page(width=657) as page:  # 174 mm
        page.emulate_media(media="print")
        page.set_content(ck.plan(table, "y", dropout=0.1).html)
        edges = "all => all.map(element => element.getBoundingClientRect().right)"
        assert max(page.eval_on_selector_all("main *", edges)) <= 657
