"""What grading writes: the table of grades, and the pages."""

from collections import Counter
from itertools import chain
from pathlib import Path
from statistics import mean, median

from tqdm import tqdm

from coursekit._shared import counted, render, write_atomically
from coursekit._shared.csv_files import as_text, csv_text
from coursekit.grading.classroom.feedback import feedback_page
from coursekit.grading.classroom.scores import GRADED, TO_MARK, Grade
from coursekit.grading.classroom.similarity import Likeness
from coursekit.grading.classroom.work import TEMPLATES, notebook_page, question_pages
from coursekit.grading.masters.master import Master


def task_points(master: Master, grade: Grade) -> dict[str, float | None]:
    """The points of each task so far; None while no part of it has a mark."""
    points: dict[str, float | None] = dict.fromkeys(master.titles)
    for cell in master.graded:
        if mark := grade.marks.get(cell.grade_id):
            points[cell.task] = round((points[cell.task] or 0) + mark.points, 6)
    return points


def grade_table(master: Master, grades: list[Grade]) -> str:
    """The text of grades.csv. Its byte-order mark makes Excel read accented names rightly."""
    rows = [
        ["student", "status", "score", "max_score", *map(as_text, master.titles), "(adjustments)"]
    ]
    for grade in grades:
        numbers = [grade.score, master.max_score, *task_points(master, grade).values()]
        numbers.append(None if grade.score is None else grade.adjusted)
        words = as_text(grade.student.name), as_text(grade.status)
        rows.append([*words, *("" if number is None else f"{number:.10g}" for number in numbers)])
    return "\ufeff" + csv_text(rows)


def summary(master: Master, grades: list[Grade]) -> str:
    """The state of the class in a sentence or two."""
    statuses = Counter(grade.status for grade in grades)
    review = len(grades) - statuses[GRADED] - statuses[TO_MARK]
    text = f"{counted(len(grades), 'student')}: {statuses[GRADED]} graded, "
    text += f"{statuses[TO_MARK]} with written answers to mark, {review} to review."
    scores = [grade.score for grade in grades if grade.score is not None]
    return text + (f" Median score {median(scores):g} of {master.max_score:g}." if scores else "")


def class_page(
    master: Master, grades: list[Grade], absent: list[str] | None, alike: list[Likeness]
) -> str:
    """The instructor's page. It shows model answers, so it is not for students."""
    scores, tenth = [g.score for g in grades if g.score is not None], (master.max_score or 1) / 10
    counts = Counter(min(int(score / tenth + 1e-9), 9) for score in scores)
    bands = [
        (
            f"{i * tenth:g} to {'under ' * (i < 9)}{(i + 1) * tenth:g}",
            counts[i],
            counts[i] / max(counts.values(), default=1),
        )
        for i in range(9, -1, -1)
    ]
    earned, tasks = [task_points(master, grade) for grade in grades], []
    for task, title in master.titles.items():
        most = sum(cell.points for cell in master.graded if cell.task == task)
        points = [value for row in earned if (value := row[task]) is not None]
        rates = (
            (mean(points), mean(value > most - 1e-6 for value in points))
            if points
            else (None, None)
        )
        # Blank answers get 0 at once, which would misrepresent a question that is not yet marked.
        waiting = any(
            row[task] is None and not g.result.status for row, g in zip(earned, grades, strict=True)
        )
        tasks.append((title, most, *((None, None) if waiting else rates)))
    mistakes = Counter[tuple[str, str]]()
    for grade in grades:
        marks = [(cell, grade.marks.get(cell.grade_id)) for cell in master.graded]
        mistakes.update(
            sorted({(master.titles[c.task], m.reason) for c, m in marks if m and m.recognised})
        )
    return render(
        TEMPLATES / "class.html",
        master=master,
        grades=grades,
        summary=summary(master, grades),
        bands=bands,
        tasks=tasks,
        mistakes=mistakes.most_common(15),
        review=[grade for grade in grades if grade.status not in (GRADED, TO_MARK)],
        absent=absent,
        alike=alike,
        notebooks={
            r.student: notebook_page(r) for g in grades if not (r := g.student.record).problem
        },
    )


def write_reports(
    master: Master,
    grades: list[Grade],
    folder: Path,
    absent: list[str] | None,
    alike: list[Likeness],
) -> list[str]:
    """Write the table and the pages, and return the names of the pages."""
    table, last = folder / "grades.csv", folder / ".results" / "grades.csv"
    if table.exists() and (not last.exists() or last.read_bytes() != table.read_bytes()):
        copies = len(list(folder.glob("grades-edited-*.csv")))  # someone's changes are kept
        while (kept := folder / f"grades-edited-{(copies := copies + 1)}.csv").exists():
            pass
        table.rename(kept)
    for path in table, last:
        write_atomically(path, grade_table(master, grades))
    write_atomically(folder / "class.html", class_page(master, grades, absent, alike))
    written = [notebook_page(g.student.record) for g in grades if not g.student.record.problem]
    each = tqdm(grades, "Writing pages", leave=False, disable=None, delay=1)
    feedback = ((f"feedback/{grade.page}", feedback_page(master, grade)) for grade in each)
    for name, page in chain(feedback, question_pages(master, grades, folder)):
        write_atomically(folder / name, page)
        written.append(name)
    return written
