"""Each student's feedback: a page, and a zip of them all for Canvas or Moodle to hand back."""

import io
import json
import re
import zipfile
from pathlib import Path

from coursekit._shared import listed, render, write_atomically
from coursekit.grading.classroom.scores import Grade
from coursekit.grading.classroom.work import TEMPLATES
from coursekit.grading.masters.master import Master


def feedback_page(master: Master, grade: Grade) -> str:
    """The page, which holds no hidden test, input or solution."""
    return render(TEMPLATES / "feedback.html", master=master, grade=grade)


def _for_canvas(grade: Grade, page: bytes) -> tuple[str, bytes] | None:
    """Canvas reads the student and the upload from the first two numbers in a file's name.

    It hands the file back under the name of that upload, so the file must be of the same kind.
    """
    record = grade.student.record
    number, _, kind = record.upload.partition(".")
    name = f"feedback_{record.platform_id}_{number}_feedback.{kind}"
    if kind == "html":
        return name, page
    if kind == "zip":
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("feedback.html", page)
        return name, packed.getvalue()
    if kind != "ipynb":
        return None
    body = page.decode().partition("<main>")[2].rpartition("</main>")[0]
    # In a notebook, dollar signs would start a formula, and an empty line would end the HTML.
    source = re.sub(r"\n\s*", "\n", body).strip().replace("$", "<span>$</span>")
    cell = {"cell_type": "markdown", "id": "feedback", "metadata": {}, "source": source}
    notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return name, json.dumps(notebook).encode()


def _for_moodle(grade: Grade, page: bytes) -> tuple[str, bytes]:
    """Moodle reads the participant from between the first two underscores of a folder's name."""
    name = " ".join(re.findall(r"[^\W_]+", grade.student.name)) or "Participant"
    return f"{name}_{grade.student.row}_assignsubmission_file_/feedback.html", page


def write_feedback_zip(grades: list[Grade], folder: Path, platform: str) -> list[str]:
    """Pack the feedback of the final grades, and say what was done."""
    left, names = [], set()
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for grade in (grade for grade in grades if grade.final):
            student, page = grade.student, (folder / "feedback" / grade.page).read_bytes()
            if platform == "moodle":
                entry = _for_moodle(grade, page) if student.row else None
            elif student.record.platform == "canvas" and student.row in (
                None,
                student.record.platform_id,
            ):
                entry = _for_canvas(grade, page)
            else:
                entry = None
            if entry is None:
                left.append(student.name)
            elif entry[0] not in names:
                names.add(entry[0])
                archive.writestr(*entry)
    write_atomically(folder / "feedback.zip", packed.getvalue())
    lines = [
        f"{folder / 'feedback.zip'}: the feedback of {len(names)}, to upload to {platform.title()}."
    ]
    return lines + (
        [f"Send these their pages from feedback/ yourself: {listed(left)}."] if left else []
    )
