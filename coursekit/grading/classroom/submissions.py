"""Finding each student's files in a folder, or in a zip as Canvas and Moodle export them.

Nothing is unpacked or changed: files are read one at a time, where they are.
"""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from coursekit._shared import listed
from coursekit.grading.masters.submitted import Ungradable

MAX_FILES, MAX_BYTES = 100_000, 20 * 2**30  # for the whole class
MAX_FILES_EACH, MAX_BYTES_EACH = 1000, 200 * 2**20
# A name may hold any letters, marks and digits. A short number in its place is more likely a year.
CANVAS = re.compile(
    r"(?!\d{1,4}_)(?P<name>[^\s.]*?)_(?P<late>LATE_)?(?P<id>[1-9]\d*)_"
    r"(?:(?P<upload>\d+)_(?P<file>.+)|(?:text|link)\.html)"
)
MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
RENAMED = re.compile(r"-\d+(?=\.\w+$)")  # Canvas calls a second upload of a.py a-1.py
UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)
SYSTEM_FILES = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}


class File(NamedTuple):
    """One submitted file."""

    member: str  # its name in the folder or the archive
    path: str  # its name within the student's own folder
    size: int  # −1 for a link, or a path that leads outside
    upload: int = 0  # Canvas's number for it, which is higher for a later upload


class Contents(NamedTuple):
    """What is graded of a submission."""

    notebook: bytes
    files: list[tuple[str, bytes]]  # by their paths from the notebook's folder
    doubt: str = ""


@dataclass(frozen=True)
class Submission:
    """One student's files."""

    student: str
    source: Path
    files: tuple[File, ...]
    platform: str = ""  # canvas or moodle
    platform_id: str = ""
    late: bool = False

    def _read(self, file: File) -> bytes:
        try:
            if self.source.is_dir():
                return (self.source / file.member).read_bytes()
            if self.source.suffix.lower() == ".ipynb":
                return self.source.read_bytes()
            with _archive(self.source, self.source.stat().st_mtime_ns).open(file.member) as member:
                return member.read(file.size)
        except UNREADABLE:
            raise Ungradable(f"unreadable file: {file.path}") from None

    def contents(self) -> Contents:
        """The notebook and the other files. A zip with no notebook beside it is opened."""
        if unsafe := [file.member for file in self.files if file.size < 0]:
            raise Ungradable(f"a link, or a path that leads outside: {listed(unsafe, 2)}")
        _check_size([file.size for file in self.files])
        newest_first = sorted(self.files, key=lambda file: -file.upload)
        contents = [(PurePosixPath(file.path), self._read(file)) for file in newest_first]
        archives = [entry for entry in contents if entry[0].suffix.lower() == ".zip"]
        attempts = self.platform == "canvas"
        if archives and not _notebooks(contents):
            contents = [e for e in contents if e not in archives] + _unpacked(*archives[0])
            attempts = False
        notebooks, doubt = _notebooks(contents), ""
        names = listed((path.name for path, _ in notebooks or contents), 3) or "an empty folder"
        if not notebooks:
            is_pdf = any(content.startswith(b"%PDF") for _, content in contents)
            raise Ungradable(f"{'a PDF, not a notebook' if is_pdf else 'no notebook'}: {names}")
        if len({content for _, content in notebooks}) > 1 and not attempts:
            raise Ungradable(f"several notebooks: {names}")
        if attempts and len({RENAMED.sub("", path.name) for path, _ in notebooks}) > 1:
            doubt = f"several notebooks, of which the last upload was graded: {names}"
        own, notebook = notebooks[0]
        files: dict[str, bytes] = {}
        for path, content in contents:
            if (path, content) not in notebooks and path.is_relative_to(own.parent):
                name = str(path.relative_to(own.parent))
                for each in name, RENAMED.sub("", name) if attempts else name:
                    files.setdefault(each, content)
        return Contents(notebook, sorted(files.items()), doubt)


def _check_size(sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES_EACH or sum(sizes) > MAX_BYTES_EACH:
        raise Ungradable(
            f"too large: over {MAX_BYTES_EACH // 2**20} MB or {MAX_FILES_EACH:,} files"
        )


def _notebooks(contents: list[tuple[PurePosixPath, bytes]]) -> list[tuple[PurePosixPath, bytes]]:
    """The files that are named as notebooks or, failing that, look like them."""
    return [entry for entry in contents if entry[0].suffix.lower() == ".ipynb"] or [
        (path, content)
        for path, content in contents
        if content.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{") and b'"cells"' in content
    ]


def _unpacked(path: PurePosixPath, content: bytes) -> list[tuple[PurePosixPath, bytes]]:
    """The files of a student's own zip, without hidden ones or any that lead outside."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [
                (PurePosixPath(*parts), member)
                for member in archive.infolist()
                if all(parts := re.split(r"[/\\:]", member.filename)) and not _is_hidden(parts)
            ]
            _check_size([member.file_size for _, member in members])
            return [(name, archive.read(member)) for name, member in members]
    except UNREADABLE:
        raise Ungradable(f"unreadable file: {path}") from None


def _is_hidden(parts: list[str]) -> bool:
    return any(part in SYSTEM_FILES or part.startswith(".") for part in parts)


@lru_cache(maxsize=1)
def _archive(path: Path, modified: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def _listing(source: Path) -> Iterator[tuple[str, int]]:
    """Every name with its size. A folder's name ends in a slash."""
    if source.is_dir():
        for path in source.rglob("*"):
            name = path.relative_to(source).as_posix()
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                yield name, -1
            else:
                yield (f"{name}/", 0) if path.is_dir() else (name, path.stat().st_size)
    elif source.suffix.lower() == ".ipynb":
        yield source.name, source.stat().st_size
    elif zipfile.is_zipfile(source):
        for member in _archive(source, source.stat().st_mtime_ns).infolist():
            is_link = (member.external_attr >> 16) & 0o170000 == 0o120000
            yield member.filename, -1 if is_link else member.file_size
    else:
        raise ValueError(f"{source} is not a folder, a notebook or a complete zip file.")


def find_submissions(source: Path, ignore: list[Path], assignment: str = "") -> list[Submission]:
    """The submissions, by student. Files at or under the `ignore` paths are not among them."""
    source, entries, total = source.resolve(), [], 0
    skipped = [
        p.resolve().relative_to(source).parts for p in ignore if p.resolve().is_relative_to(source)
    ]
    for count, (member, size) in enumerate(_listing(source), start=1):
        total += max(size, 0)
        if count > MAX_FILES or total > MAX_BYTES:
            raise ValueError(
                f"{source.name} is over {MAX_FILES:,} files or {MAX_BYTES // 2**30} GB."
            )
        parts = re.split(r"[/\\]", member)
        if ".." in parts or not parts[0] or re.fullmatch("[A-Za-z]:", parts[0]):
            parts, size = [part for part in parts if part.strip(".")] or ["unnamed"], -1
        parts = [part for part in parts if part != "."]
        if (
            parts
            and not _is_hidden(parts)
            and parts[0]
            and not any(tuple(parts[: len(s)]) == s for s in skipped)
        ):
            entries.append((member, parts, size))
    entries = _unwrapped(entries, source)
    # The assignment's own name says nothing of whose the work is, but its folder's name does.
    works = (parts for _, parts, _ in entries if re.search(r"(?i)\.(ipynb|zip)\b", parts[-1]))
    if {_owner("/".join(parts)).casefold() for parts in works} == {assignment.casefold()}:
        if source.suffix.lower() == ".ipynb":
            raise ValueError(f"{source.name} could be anyone's. Rename it after the student.")
        name = source.name if source.is_dir() else source.stem
        entries = [(member, [name, *parts], size) for member, parts, size in entries]

    groups: dict[tuple[str, str], list[File]] = defaultdict(list)
    details, late = {}, set()
    # A name such as ana_2024_1_final.ipynb may look like Canvas's by chance; an export is all so.
    loose = [parts[0] for _, parts, _ in entries if len(parts) == 1]
    from_canvas = 2 * sum(bool(CANVAS.fullmatch(name)) for name in loose) > len(loose)
    for member, (first, *rest), size in entries:
        match = MOODLE.fullmatch(first) or (
            CANVAS.fullmatch(first) if from_canvas and not rest else None
        )
        upload = 0
        if match:
            key, path = (match["name"].rstrip("_"), match["id"] or ""), "/".join(rest)
            path, details[key] = path or match["file"] or first, "moodle"
            if match.re is CANVAS:
                upload, details[key] = int(match["upload"] or 0), "canvas"
                late |= {member} if match["late"] else set()
        elif rest:
            key, path = (first, ""), "/".join(rest)
        else:
            key, path = (_owner(first), ""), first
        groups[key] += (
            [File(member, path, size, upload)] if path and not member.endswith("/") else []
        )
    if not groups:
        raise ValueError(f"{source} holds no submissions.")

    found = []
    for (name, number), files in sorted(
        groups.items(), key=lambda item: (item[0][0].casefold(), item[0])
    ):
        is_late = bool(files) and max(files, key=lambda file: file.upload).member in late
        platform = details.get((name, number), "")
        found.append(Submission(name, source, tuple(sorted(files)), platform, number, is_late))
    return found


def _owner(file: str) -> str:
    """Whose a file is. A second download of ana.ipynb is called ana (1).ipynb."""
    stem = re.sub(r"(?i)\.ipynb(\.\w+)?$|\.\w{1,5}$", "", file)
    return re.sub(r"(?i) ?\(\d+\)$|[ -]+copy ?\d*$", "", stem) or file


def _unwrapped(
    entries: list[tuple[str, list[str], int]], source: Path
) -> list[tuple[str, list[str], int]]:
    """Zipping a folder puts its name in front of every student's."""
    tops = {parts[0] for _, parts, _ in entries}
    if source.is_dir() or len(tops) != 1 or MOODLE.fullmatch(min(tops)):
        return entries
    inner = [(member, parts[1:], size) for member, parts, size in entries if any(parts[1:])]
    students = {parts[0] for _, parts, _ in inner if parts[-1].lower().endswith(".ipynb")}
    return inner if len(students) > 1 or min(tops) == source.stem else entries
