"""The `grade` command: from submissions and the instructor's sheets to grades and pages."""

from dataclasses import dataclass
from pathlib import Path

from coursekit._shared import listed, write_atomically
from coursekit.grading.classroom.adjustments import AdjustmentsSheet, LatePolicy
from coursekit.grading.classroom.feedback import write_feedback_zip
from coursekit.grading.classroom.gradebook import Gradebook
from coursekit.grading.classroom.marks import MarksSheet
from coursekit.grading.classroom.outputs import summary, write_reports
from coursekit.grading.classroom.records import ClassFolder, Record
from coursekit.grading.classroom.resuming import results_of
from coursekit.grading.classroom.roster import roster, student_key
from coursekit.grading.classroom.scores import ABSENT, Grade, Scoring
from coursekit.grading.classroom.similarity import likenesses
from coursekit.grading.classroom.submissions import find_submissions
from coursekit.grading.masters.master import Master, read_master
from coursekit.grading.sandbox import confinement
from coursekit.grading.sandbox.limits import Limits
from coursekit.grading.sandbox.results import RunResult

OWN_FILES = ("gradebook.csv", "grades.csv", "marks.csv", "adjustments.csv")


@dataclass(frozen=True)
class Options:
    """What the output folder remembers. None keeps what an earlier run was given."""

    gradebook: Path | None = None
    column: str | None = None
    groups: Path | None = None
    late_penalty: float | None = None
    late_penalty_per_day: float | None = None


def grade_class(
    master_path: Path,
    submissions: Path,
    output: Path,
    limits: Limits,
    options: Options,
    workers: int | None = None,
) -> list[str]:
    """Grade, write the reports into `output`, and return some lines that say what was done."""
    master, output = read_master(master_path), output.resolve()
    given = [path for path in (options.gradebook, options.groups) if path]
    # Whatever can be refused is refused before the long part.
    if limits.confined:
        _check_confinable([master.path, submissions, output])
    if output == submissions.resolve():
        raise ValueError("The results need a folder of their own, not that of the submissions.")
    for path in (path for path in given if path.resolve() in [output / name for name in OWN_FILES]):
        raise ValueError(f"{path} would be overwritten. Rename it, or keep it elsewhere.")
    folder = ClassFolder(output, master)
    MarksSheet(output / "marks.csv"), AdjustmentsSheet(output / "adjustments.csv")
    found = find_submissions(submissions, [output, master.path, *given], master.name)
    book = _gradebook(master, folder, options)
    for name in "late_penalty", "late_penalty_per_day":
        if getattr(options, name) is not None:
            folder.settings[name] = getattr(options, name)
    lines = folder.add(found)
    records = folder.students()
    if book and options.gradebook and book.platform == "moodle":
        for record in (record for record in records if record.platform == "moodle"):
            if (rows := book.rows_for(record)) and (days := book.days_late(rows[0])) is not None:
                record.days_late = days

    results = results_of(master, records, output, limits, workers)
    grades, notes = _grades(master, folder, results, book)
    absent = [grade.student.name for grade in grades if grade.result.status == ABSENT]
    grades = [grade for grade in grades if grade.status != ABSENT]
    written = write_reports(
        master, grades, output, absent if book else None, likenesses(master, results)
    )
    lines = [
        summary(master, grades),
        f"See {output / 'class.html'} and grades.csv beside it.",
        *lines,
        *notes,
    ]
    if by_hand := [g.student.name for g in grades if g.set_by_hand and not g.result.status]:
        lines.append(f"Set by hand, whatever the checks and written marks give: {listed(by_hand)}.")
    lines += [f"Nothing handed in: {listed(absent)}."] if absent else []
    if book:
        lines += book.fill(grades, master.max_score, output / "gradebook.csv")
        written.append("gradebook.csv")
    # Moodle's folders do not say whether a number is a student's or a group's; its worksheet does.
    if book or any(record.platform == "canvas" for record in records):
        lines += write_feedback_zip(grades, output, book.platform if book else "canvas")
        written.append("feedback.zip")
    folder.remove_stale(written)
    return lines


def _gradebook(master: Master, folder: ClassFolder, options: Options) -> Gradebook | None:
    """The export that is given, or else the folder's copy of the last one."""
    export, groups = folder.store / "export.csv", folder.store / "groups.csv"
    if not options.gradebook and not export.exists():
        if options.column or options.groups:
            raise ValueError("--column and --groups need --gradebook.")
        return None
    titles = [master.name, folder.assignment, str(folder.settings.get("column", master.name))]
    column = options.column or (None if options.gradebook else titles[-1])
    book = Gradebook(options.gradebook or export, titles, column)
    if options.groups or groups.exists():
        book.read_groups(options.groups or groups)
    folder.settings["column"] = book.header[book.column]
    for given, copy in (options.gradebook, export), (options.groups, groups):
        if given:
            write_atomically(copy, given.read_bytes())
    return book


def _grades(
    master: Master,
    folder: ClassFolder,
    results: list[tuple[Record, RunResult]],
    book: Gradebook | None,
) -> tuple[list[Grade], list[str]]:
    """Everyone's grade, with the sheets read afresh in case someone was marking meanwhile."""
    marks = MarksSheet(folder.path / "marks.csv")
    adjustments = AdjustmentsSheet(folder.path / "adjustments.csv")
    students = roster([record for record, _ in results], book)
    groups = {student_key(record.key): record.student for record, _ in results}
    notes = adjustments.match(groups | {student.key: student.name for student in students})
    policy = LatePolicy(
        *(float(folder.settings.get(name, 0)) for name in ("late_penalty", "late_penalty_per_day"))
    )
    scoring = Scoring(master, folder.assignment, results, marks, policy)
    by_name, grades = {record.student: result for record, result in results}, []
    for student in students:
        record = student.record
        keys = [student.key] if record.problem == ABSENT else [student_key(record.key), student.key]
        result = by_name.get(record.student) or RunResult(ABSENT)
        grades.append(scoring.grade(student, result, adjustments.entries(keys, master.max_score)))
    marks.add(sorted((q for grade in grades for q in grade.questions), key=lambda q: q.question))
    return grades, notes


def _check_confinable(private: list[Path]) -> None:
    if reason := confinement.why_unavailable():
        raise ValueError(
            f"Students' code cannot be confined here: {reason}. Grade on a machine where it can "
            "(docs/grading.md says how), or pass --unconfined to let that code run with all "
            "your rights."
        )
    for path in private:
        if any(map(path.resolve().is_relative_to, confinement.readable())):
            raise ValueError(
                f"{path} is inside the Python installation, which students' code can read. Move it."
            )
