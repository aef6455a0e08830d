"""Installing the course and making a student's copy."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from unittest import mock

import nbformat
import pytest
import yaml
from typer.testing import CliRunner

from coursekit import ExerciseSet
from coursekit.cli import app
from coursekit.course.start import lab_command

ROOT = Path(__file__).parents[2]


def start(*arguments):
    return CliRunner().invoke(app, ["start", *map(str, arguments), "--no-launch"])


def files(folder):
    return {p.relative_to(folder).as_posix() for p in folder.rglob("[!.]*") if p.is_file()}


def course_files():
    found = [
        *ROOT.glob("notebooks/[!.]*"),
        *ROOT.glob("exercises/**/[!.]*.*"),
        ROOT / "welcome.ipynb",
    ]
    return {path.relative_to(ROOT).as_posix() for path in found}


def test_a_second_start_restores_what_is_missing_and_keeps_the_rest(tmp_path):
    folder = tmp_path / "мой курс"
    assert start(folder).exit_code == 0
    assert files(folder) == course_files()
    lecture = min(folder.glob("notebooks/*.ipynb"))
    lecture.write_text("my work")
    (folder / "welcome.ipynb").unlink()
    assert "1 file added" in start(folder).output
    assert lecture.read_text(encoding="utf-8") == "my work"
    assert files(folder) == course_files()


def test_an_update_loses_nothing_and_keeps_each_notebook_with_its_checks(tmp_path):
    folder, name = tmp_path / "course", "exercises/09_choosing_features.ipynb"
    with zipfile.ZipFile(ROOT / "tests/released/0.1.0.zip") as released:
        old = {
            n: released.read(n)
            for n in released.namelist()
            if n.startswith(("exercises/", "notebooks/")) and n[-1] != "/"
        }
        released.extractall(folder, old)
    checks = "exercises/checks/09_choosing_features.json"
    (folder / checks.replace("09_choosing_features", "06_inference")).unlink()
    output = start(folder).output
    assert name in output and "--update" in output and "14_building" not in output
    assert all((folder / n).read_bytes() == old[n] for n in (name, checks))
    assert not (folder / "exercises/checks/06_inference.json").exists()

    assert "earlier" in start(folder, "--update").output
    [earlier] = folder.glob("earlier/*")
    for each in name, checks:
        assert (earlier / each).read_bytes() == old[each]
        assert (folder / each).read_bytes() == (ROOT / each).read_bytes()
    (folder / name).write_text("my new work")
    assert "newer" not in start(folder).output and start(folder, "--update").exit_code == 0
    assert (folder / name).read_text(encoding="utf-8") == "my new work"


def test_a_renamed_set_and_its_new_edition_each_find_their_own_checks(tmp_path, monkeypatch):
    name = "09_choosing_features"
    notebook, checks = f"exercises/{name}.ipynb", f"exercises/checks/{name}.json"
    with zipfile.ZipFile(ROOT / "tests/released/0.1.0.zip") as released:
        released.extractall(tmp_path, [notebook, checks])
        old = json.loads(released.read(checks))
    new = json.loads((ROOT / checks).read_bytes())
    mine = (tmp_path / notebook).rename(tmp_path / "exercises/mine.ipynb")
    monkeypatch.chdir(mine.parent)
    for options, stored in ([], old), ([], old), (["--update"], new):
        assert checks in start(tmp_path, *options).output
        assert json.loads((tmp_path / checks).read_bytes()) == stored
        assert (tmp_path / notebook).read_bytes() == (ROOT / notebook).read_bytes()
        assert list(ExerciseSet(name).tasks) == list(old["tasks"]) != list(new["tasks"])
        assert list(ExerciseSet(name, new["edition"]).tasks) == list(new["tasks"])
    assert mine.exists() and "newer" not in start(tmp_path).output


def test_help_imports_no_command():
    code = "import sys, coursekit.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"coursekit.course", "coursekit.grading", "numpy", "nbformat"} & set(loaded)


def test_a_corrected_lecture_is_announced(tmp_path, monkeypatch):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "notebooks", source / "notebooks", copy_function=shutil.copyfile)
    shutil.copy(ROOT / "welcome.ipynb", source)
    monkeypatch.setattr("coursekit.course.start.material", lambda: source)
    start(tmp_path / "course")
    lecture = min(source.glob("notebooks/*.ipynb"))
    lecture.write_bytes(lecture.read_bytes().replace(b"import numpy", b"import numpy, math", 1))
    assert start(tmp_path / "course").output.splitlines()[2:-1] == [f"    notebooks/{lecture.name}"]


def test_the_first_cell_installs_from_the_published_address_or_says_how(tmp_path):
    def run(notebook):
        first = next(c for c in nbformat.read(notebook, 4).cells if c.cell_type == "code")
        with mock.patch("importlib.metadata.distributions", return_value=[]):
            exec(first.source, {"get_ipython": (shell := mock.Mock())})
        return shell.return_value.run_line_magic.call_args.args

    address = "https://example.org/a/classification_course-0.2.0-py3-none-any.whl"
    assert start(tmp_path / "course", "--wheel", address).exit_code == 0
    for notebook in (tmp_path / "course").rglob("*.ipynb"):
        assert run(notebook) == ("pip", f'install --quiet "{address}"')
    with pytest.raises(AssertionError, match="COURSE_WHEEL"):
        run(ROOT / "welcome.ipynb")
    assert "not an address" in start(tmp_path / "other", "--wheel", 'https://a"; $(b)').output


@pytest.mark.parametrize("folder", [ROOT, ROOT / "notebooks"])
def test_the_tracked_notebooks_are_never_the_working_copy(folder):
    result = start(folder)
    assert result.exit_code == 1 and "Name another folder" in result.output


def test_a_file_in_the_way_is_an_error_without_a_traceback(tmp_path):
    (tmp_path / "course").write_text("notes")
    result = start(tmp_path / "course")
    assert result.exit_code == 1 and result.output.startswith("Error: ")
    assert (tmp_path / "course").read_text(encoding="utf-8") == "notes"


def test_jupyter_keeps_its_token_and_address(tmp_path):
    options = " ".join(lab_command(tmp_path, [])[3:]).replace(str(tmp_path), "")
    assert not any(word in options for word in ("token", "password", "ip=", "origin", "xsrf"))


def test_the_wheel_carries_the_course_and_no_solution(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert not [name for name in wheel.namelist() if "solutions" in name]
        # The site and a student's copy are made from these same files.
        packed = b"".join(map(wheel.read, wheel.namelist()))
        for exam in "midterm", "final":
            text = (ROOT / f"solutions/exams/{exam}.md").read_bytes()
            titles = re.findall(rb"(?m)^## Question .*", text)
            assert titles and not [title for title in titles if title[3:] in packed]
        wheel.extractall(tmp_path / "site")
    code = (
        "import coursekit as ck, coursekit.cli\n"
        "assert 'site' in ck.__file__ and ck.load('iris').size and ck.about('iris')\n"
        "ck.widgets.drag_a_line()\n"
        "coursekit.cli.app(['start', '../mine', '--no-launch'])"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path / "site", check=True)
    assert files(tmp_path / "mine") == course_files()


def test_the_conda_environment_matches_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    wanted = {*project["project"]["dependencies"], *project["dependency-groups"]["dev"]}
    for extra in project["project"]["optional-dependencies"].values():
        wanted |= set(extra)
    wanted.remove("classification-course[dask,site]")  # the extras, as the dev group names them
    environment = yaml.safe_load((ROOT / "environment.yml").read_text(encoding="utf-8"))
    *conda, from_pip = environment["dependencies"]
    listed = {name.replace("-base", "") for name in conda + from_pip["pip"]}
    python = "python" + project["project"]["requires-python"]
    assert listed == wanted | {python, "pip", "-e ."}
    assert environment["channels"] == ["conda-forge", "nodefaults"]
