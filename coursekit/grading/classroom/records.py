"""What an output folder remembers: its assignment, its class, and a copy of each submission."""

import csv
import hashlib
import html
import io
import json
import re
import zipfile
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tqdm import tqdm

from coursekit._shared import counted, listed, write_atomically
from coursekit.grading.classroom.submissions import Contents, Submission
from coursekit.grading.masters.master import Master, fingerprint
from coursekit.grading.masters.submitted import Ungradable

FORMAT = 1
SOME_DAYS = -1  # late, but the platform does not say by how much
PICTURES = (".pdf", ".png", ".jpg", ".jpeg", ".heic", ".docx", ".odt", ".txt", ".md")


@dataclass
class Record:
    """One submission of the class."""

    name: str
    platform: str = ""  # canvas or moodle
    platform_id: str = ""
    sources: list[str] = field(default_factory=list)  # the folders and zips that held it
    digest: str = ""
    problem: str = ""  # why there is nothing to grade
    doubt: str = ""
    days_late: int | None = 0  # or SOME_DAYS; None if it is not known whether it was late
    upload: str = ""  # Canvas's number for the file that feedback answers, and its extension
    documents: list[str] = field(default_factory=list)  # other files that could hold an answer
    replaced: list[str] = field(default_factory=list)  # the digests of earlier versions
    student: str = ""  # the name, made unique in the class

    @property
    def key(self) -> str:
        """What identifies the submission in the class."""
        # In Moodle a group and a participant may have the same number.
        name = "" if self.platform == "canvas" else self.name
        return f"{self.platform}/{self.platform_id}/{name}"

    @property
    def owner(self) -> str:
        """What identifies the student in the keys of marks.csv."""
        return self.platform_id or self.name


def page_name(student: str) -> str:
    """The name of a student's page, safe on any file system and unique."""
    safe = "".join(c if c.isalnum() or c in "-_" else "_" for c in student)[:50]
    is_plain = safe == student and student.islower()
    return f"{safe}.html" if is_plain else f"{safe}-{fingerprint(student)[:6]}.html"


def digest(content: bytes) -> str:
    """A file's SHA-256."""
    return hashlib.sha256(content).hexdigest()


def read_copy(folder: Path, record: Record) -> Contents:
    """The copy of a submission that a folder keeps."""
    with zipfile.ZipFile(folder / ".class" / f"{record.digest}.zip") as archive:
        notebook, *files = (
            (member.filename, archive.read(member)) for member in archive.infolist()
        )
    return Contents(notebook[1], files)


class ClassFolder:
    """An output folder. It serves one assignment, and its class grows with each run."""

    def __init__(self, path: Path, master: Master) -> None:
        self.path, self.store = path, path / ".class"
        self.records: dict[str, Record] = {}
        self.settings: dict[str, str | float] = {}  # options that hold until they are changed
        self.written: list[str] = []  # the files that the last run wrote
        self._unrecorded: list[str] = []  # students graded here by release 0.1.0
        self.assignment = master.name  # stays the same if the master is renamed
        self._text = {fingerprint(c.released): len(c.released) for c in master.cells}
        tasks, is_same = set(master.titles), True
        if (self.store / "class.json").exists():
            stored = json.loads((self.store / "class.json").read_bytes())
            if stored["format"] > FORMAT:
                raise ValueError(f"{path} was written by a newer coursekit. Update the course.")
            self.assignment, self.settings = stored["assignment"], stored["settings"]
            self.records = {key: Record(**each) for key, each in stored["records"].items()}
            self.written, text = stored["written"], stored["text"]
            shared = sum(text[key] for key in text.keys() & self._text.keys()) / sum(text.values())
            is_same = shared >= (0.2 if self.assignment == master.name else 0.6)
        elif (path / "class.html").exists() and (path / ".results/grades.csv").exists():
            title = re.search(rb"<title>(.*): the class<", (path / "class.html").read_bytes())
            self.assignment = html.unescape(title[1].decode()) if title else master.name
            table = (path / ".results/grades.csv").read_bytes().decode("utf-8-sig")
            header, *rows = csv.reader(io.StringIO(table))
            self._unrecorded, self.written = [row[0] for row in rows], ["gradebook.csv"]
            is_same = self.assignment == master.name or set(header[4:]) == tasks
        if not is_same:
            raise ValueError(
                f"{path} holds the grades of another assignment, {self.assignment}. "
                "Name another folder with -o."
            )

    def add(self, submissions: list[Submission]) -> list[str]:
        """Take submissions into the class, and say who left it and whose work was replaced."""
        source, keys, renewed = str(submissions[0].source), set(), []
        before = {key for key, record in self.records.items() if source in record.sources}
        for submission in tqdm(submissions, "Copying", leave=False, disable=None, delay=1):
            new = self._copy(submission)
            key, old = new.key, self.records.get(new.key)
            keys.add(key)
            new.sources = list(dict.fromkeys([*(old.sources if old else []), source]))
            if old and old.digest == new.digest:
                old.sources, old.upload = new.sources, new.upload
                old.days_late = old.days_late if old.platform == "moodle" else new.days_late
            elif not (old and new.digest in old.replaced and len(new.sources) > 1):
                if old and source not in old.sources:
                    self._check_same_student(old, submission)
                new.replaced = [*old.replaced, old.digest] if old else []
                self.records[key] = new  # but an older download never undoes a resubmission
                renewed += [old.student] if old else []
        # A source that still has most of its students has lost the others on purpose.
        gone = sorted(before - keys) if 2 * len(before & keys) > len(before) else []
        names = [self.records.pop(k).student for k in gone if self.records[k].sources == [source]]
        uses = Counter(record.name for record in self.records.values())
        for record in self.records.values():
            is_shared = uses[record.name] > 1 and record.platform_id
            record.student = f"{record.name} ({record.platform_id})" if is_shared else record.name
        known = {name for r in self.records.values() for name in (r.student, f"'{r.student}")}
        absent = [name for name in self._unrecorded if name not in known]
        if 2 * len(absent) >= len(self._unrecorded) > 0:
            raise ValueError(
                f"{self.path} has grades, but no copy of the work, for {listed(absent, 3)}. "
                "Grade the whole class into it once; after that, single students can be added."
            )
        self.written += [f"feedback/{page_name(name)}" for name in absent]
        names += absent
        self.save()
        left = f"{counted(len(names), 'student')} no longer among the submissions, and left out"
        news = {left: names, "New work takes the place of the earlier": renewed}
        return [f"{what}: {listed(who)}." for what, who in news.items() if who]

    def _check_same_student(self, old: Record, new: Submission) -> None:
        """A name such as final.ipynb that came alone, and not in a class, may be anyone's."""
        others = (record for record in self.records.values() if record is not old)
        came_alone = not any(set(old.sources) & set(record.sources) for record in others)
        folders = {name for file in new.files for name in re.split(r"[/\\]", file.member)[:-1]}
        folders |= {new.source.name, new.source.name.removesuffix(".zip")}
        if came_alone and not old.platform and new.student not in folders:
            raise ValueError(
                f"{old.sources[-1]} held other work under the name {old.name!r}. If this is "
                "another student's, rename it. If it replaces that work, put it in a folder "
                f"called {old.name}, inside the one that you grade."
            )

    def _copy(self, submission: Submission) -> Record:
        record = Record(submission.student, submission.platform, submission.platform_id)
        record.days_late = None if record.platform == "moodle" else SOME_DAYS * submission.late
        if last := max(submission.files, key=lambda file: file.upload, default=None):
            uploads = [f for f in submission.files if f.path.lower().endswith((".ipynb", ".zip"))]
            last = max(uploads, key=lambda file: file.upload, default=last)
            # Feedback returns as the kind of file that it answers, and a page reads best. Canvas
            # takes it only for a file of the last attempt, which an earlier one may not be.
            pages = (f for f in submission.files if f.path.lower().endswith(".html"))
            last = next((page for page in pages if page.upload > last.upload), last)
            record.upload = f"{last.upload}{Path(last.path).suffix.lower()}"
        try:
            notebook, files, record.doubt = submission.contents()
        except Ungradable as problem:
            record.problem = str(problem)
            record.digest = fingerprint(record.problem, [file.size for file in submission.files])
            return record
        record.digest = fingerprint(
            digest(notebook), [(name, digest(data)) for name, data in files]
        )
        record.documents = [name for name, _ in files if name.lower().endswith(PICTURES)]
        if not (path := self.store / f"{record.digest}.zip").exists():
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
                for name, content in ("notebook.ipynb", notebook), *files:
                    archive.writestr(name, content)
            write_atomically(path, packed.getvalue())
        return record

    def students(self) -> list[Record]:
        """The class, in alphabetical order."""
        return sorted(self.records.values(), key=lambda r: (r.student.casefold(), r.student))

    def remove_stale(self, written: list[str]) -> None:
        """Delete what the last run wrote and this one did not."""
        for name in set(self.written) - set(written):
            (self.path / name).unlink(missing_ok=True)
        self.written = written
        self.save()

    def save(self) -> None:
        """Write the index."""
        stored = {"format": FORMAT, "assignment": self.assignment, "text": self._text}
        stored |= {"settings": self.settings, "written": self.written}
        stored |= {"records": {key: asdict(record) for key, record in self.records.items()}}
        write_atomically(self.store / "class.json", json.dumps(stored))
