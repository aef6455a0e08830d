"""Grading one's own assignment. It is one's own code, so it needs no confinement."""

import contextlib
from itertools import groupby
from pathlib import Path

from coursekit._shared import PACKAGE
from coursekit.grading.masters.alignment import align
from coursekit.grading.masters.master import Master, read_master
from coursekit.grading.masters.submitted import Ungradable
from coursekit.grading.release import validate_master
from coursekit.grading.sandbox.autograder import Autograder
from coursekit.grading.sandbox.limits import Limits


def _master_of(notebook: Path) -> Master:
    paths = sorted(PACKAGE.parent.glob("solutions/assignment_*.ipynb"))
    if not paths:
        raise ValueError(
            "The checks of the assignments are in the course's repository, not in this "
            "installation. Run the command there, or name the master notebook with --master."
        )
    reasons = set()
    for master in map(read_master, paths):
        try:
            align(master, notebook.read_bytes())
        except Ungradable as problem:
            reasons.add(str(problem))
        else:
            return master
    raise ValueError(f"{notebook} is not one of the course's assignments ({min(reasons)}).")


def self_grade(notebook: Path, master_path: Path | None) -> list[str]:
    """The lines of a report for the notebook's own author."""
    master = read_master(master_path) if master_path else _master_of(notebook)
    helpers = [(path.name, path.read_bytes()) for path in notebook.parent.glob("*.py")]
    with contextlib.closing(Autograder(master, Limits(confined=False))) as autograder:
        validate_master(autograder)
        result = autograder.grade(notebook.read_bytes(), helpers)
    if result.status:
        raise ValueError(f"{notebook} cannot be graded: {result.status}.")
    checks = [cell for cell in master.graded if cell.is_test]
    earned, most = sum(mark.points for mark in result.marks.values()), sum(c.points for c in checks)
    lines = [f"Your code earns {earned:g} of {most:g} points in {master.name}.", ""]
    if result.student_id == "":
        lines += ["Enter any student ID, in quotes. Your data are drawn from it.", ""]
    for task, group in groupby(checks, lambda cell: cell.task):
        marks = [(cell, result.marks[cell.grade_id]) for cell in group]
        points = f"{sum(m.points for _, m in marks):g} of {sum(c.points for c, _ in marks):g}"
        lines.append(f"{master.titles[task]}: {points}")
        lines += dict.fromkeys(f"    {mark.reason}" for _, mark in marks if mark.reason)
    if result.errors:
        lines += [
            "",
            "Errors when your notebook ran:",
            *(f"    {error}" for error in result.errors),
        ]
    if most < master.max_score:
        lines += ["", f"The other {master.max_score - most:g} points are for written answers."]
        lines.append(f"Compare yours with the model answers in {master.path}")
    return lines
