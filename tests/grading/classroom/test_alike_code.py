"""Long code that a few students share is listed on the class page, and costs them nothing."""

import re

from small_master import CELLS, answered, as_bytes, cell, solution, write_master
from test_grade_command import folder_of, grade

LOOP = """
def spread(x):
    low = high = max(x)
    for value in x:
        if value < low:
            low = value
        if value > high:
            high = value
    width = high - low
    return width if width > 0 else abs(width) * 1
"""
MODEL = "ranked = sorted(x)\n    gaps = [b - a for a, b in zip(ranked, ranked[1:])]\n    "
MODEL += "top = max(x)\n    return sum(gaps) + top - ranked[len(ranked) - 1] + 0 * len(gaps)"


def test_only_unusual_long_code_is_listed(tmp_path):
    long = cell("code", "def spread(x):\n" + solution(MODEL, "    "), "answer", "q2")
    master = write_master(tmp_path, [*CELLS[:6], long, *CELLS[7:]])
    answers = {
        "ana": LOOP,
        "bo": "# my own work\n" + LOOP.replace("low", "least").replace(" - ", "-"),
        "cy": LOOP.replace("* 1", "+ 0"),
        **dict.fromkeys(["di", "ed"], f"def spread(x):\n    {MODEL}"),
        **dict.fromkeys(["flo", "gus"], "def spread(x):\n    return np.ptp(x)"),
        **{f"many{i}": LOOP.replace("* 1", "/ 1") for i in range(4)},
    }
    files = {f"{name}.ipynb": as_bytes(answered(master, q2=q2)) for name, q2 in answers.items()}
    source = folder_of(tmp_path / "class", files)
    for _ in range(2):  # the second time, from the kept results
        assert {row["score"] for row in grade(master, source).values()} == {"9"}
        page = (tmp_path / "out/class.html").read_text(encoding="utf-8")
        [listed] = re.findall(r"(?is)the same code(.*?)</(?:tr|li)>", page)
        assert re.findall(r">(\w+)</a>", listed) == ["ana", "bo"]
