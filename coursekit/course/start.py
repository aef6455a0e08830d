"""Giving a student their own copy of the course, and opening it."""

import json
import os
import re
import subprocess
import sys
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from coursekit._shared import WELCOME, material, write_atomically
from coursekit.grading.masters.installing import with_address, without_address
from coursekit.grading.masters.master import fingerprint, text_of

SETTINGS = Path(__file__).with_name("jupyter")
RECORD = ".course-files.json"  # which version of each file the student was given
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
DECK_SETTINGS = "jupyterlab-slideshow/plugin.jupyterlab-settings"
FOLDERS = ("notebooks", "exercises")


class Copied(NamedTuple):
    """What `copy_course` did and found."""

    added: list[Path]
    newer: list[Path]  # files of which the course has a newer version
    earlier: Path | None  # where the student's versions of those went, if they were updated


def _text(content: bytes) -> str:
    """A digest of a file. A notebook's outputs and metadata are not part of it."""
    try:
        return fingerprint(*map(text_of, json.loads(without_address(content))["cells"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        return fingerprint(content.decode(errors="replace").split())


def _checks(file: Path) -> Path:
    return file.parent / "checks" / f"{file.stem}.json"


def copy_course(folder: Path, update: bool = False, wheel: str | None = None) -> Copied:
    """Add what is missing. With `update`, set older files aside and add the newer ones."""
    source = material().resolve()
    originals = [source / name for name in (*FOLDERS, "solutions", "coursekit")]
    if folder.resolve() == source or any(map(folder.resolve().is_relative_to, originals)):
        raise ValueError(
            f"{folder} holds the course's own files. Name another folder for your copy, "
            "or leave the name out."
        )
    files = [Path(WELCOME)]
    for name in FOLDERS:
        files += sorted(p.relative_to(source) for p in (source / name).glob("[!.]*") if p.is_file())
    record = folder / RECORD
    given = json.loads(record.read_bytes()) if record.exists() else {}
    added, newer, earlier = [], [], None
    for file in files:
        parts = [part for part in (file, _checks(file)) if (source / part).exists()]
        texts = {part: _text((source / part).read_bytes()) for part in parts}
        version, known = fingerprint(*reversed(texts.values())), given.get(file.as_posix())
        old = [part for part in parts if (folder / part).exists()]
        if file not in old:
            added.append(file)
        if (
            file not in old
            or known == version
            or (known is None and _is_current(folder / file, source / file))
        ):
            # Checks that came with an older notebook stay behind when that is renamed.
            old = [p for p in old if p != file and _text((folder / p).read_bytes()) != texts[p]]
        newer += old[:1]
        if file in old and not update:
            continue  # an older notebook must not be given the newer checks
        for part in old if update else []:
            earlier = earlier or _new_folder(folder)
            (earlier / part).parent.mkdir(parents=True, exist_ok=True)
            (folder / part).rename(earlier / part)
        for part in parts:
            if not (folder / part).exists():
                write_atomically(folder / part, with_address((source / part).read_bytes(), wheel))
        given[file.as_posix()] = version
    write_atomically(record, json.dumps(given, indent=1))
    return Copied(added, newer, earlier)


def _is_current(copy: Path, original: Path) -> bool:
    """Whether a file of which there is no record has all the course's text."""
    try:
        own, cells = (json.loads(path.read_bytes())["cells"] for path in (copy, original))
        prose = {text_of(cell) for cell in cells if cell["cell_type"] == "markdown"}
        return prose <= set(map(text_of, own))
    except (ValueError, KeyError, TypeError, AttributeError):
        return _text(copy.read_bytes()) == _text(original.read_bytes())


def _new_folder(folder: Path) -> Path:
    names = (f"{date.today()}" + (f"-{i}" if i > 1 else "") for i in count(1))
    return next(path for name in names if not (path := folder / "earlier" / name).exists())


def keep_pictures(model: dict[str, Any], **_: Any) -> None:
    """Save each widget as its picture, since the live one ends with the kernel."""
    for cell in model["content"]["cells"] if model["type"] == "notebook" else []:
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output["data"].pop(WIDGET_VIEW, None)


def lab_command(folder: Path, options: list[str]) -> list[str]:
    """The command that opens JupyterLab at the welcome page, with its own token and address."""
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url=/lab/tree/{WELCOME}",
        "--FileContentsManager.pre_save_hook=coursekit.course.start.keep_pictures",
        "--custom-css",
        f"--ServerApp.tornado_settings={ {'static_custom_path': [str(SETTINGS)]}!r}",
        # Without these, JupyterLab asks the network for news, updates and extensions.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # usual in a container
        command.append("--allow-root")
    return command + options


def leave_deck_mode() -> None:
    """jupyterlab-slideshow saves that it is presenting, and would present the welcome page."""
    from jupyterlab.commands import get_user_settings_dir

    file = Path(get_user_settings_dir(), DECK_SETTINGS)
    if file.exists():
        saved = file.read_text(encoding="utf-8")
        if (left := re.sub(r'("active"\s*:\s*)true', r"\1false", saved)) != saved:
            write_atomically(file, left)


def open_lab(folder: Path, options: list[str]) -> int:
    """Run JupyterLab until it is shut down; return its exit code."""
    # On its first use matplotlib lists the fonts, and in a notebook it would say so in red.
    import matplotlib.font_manager  # noqa: F401

    leave_deck_mode()
    # A 'python3' kernel from another installation would not have coursekit.
    environment = {**os.environ, "JUPYTER_PREFER_ENV_PATH": "1"}
    settings = [os.environ.get("JUPYTER_CONFIG_PATH"), str(SETTINGS)]
    environment["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, settings))
    command = lab_command(folder, options)
    if os.name == "posix":  # become JupyterLab, so that Ctrl-C and signals reach it alone
        sys.stdout.flush()
        os.execve(sys.executable, command, environment)
    return subprocess.call(command, env=environment)
