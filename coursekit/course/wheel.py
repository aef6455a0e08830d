"""Building the course's wheel, in the same way from a checkout and from an installed package."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from coursekit._shared import PACKAGE, WELCOME, material
from coursekit.grading.masters.markers import HIDDEN, SCHEME, SOLUTION

SECRET = re.compile(f"BEGIN ({SOLUTION}|{HIDDEN}|{SCHEME})")
# Only these go in, and no stray file beside them, such as JupyterLab's checkpoints.
MATERIAL = (
    "pyproject.toml",
    "README.md",
    "LICENSE",
    WELCOME,
    "docs/[!.]*.md",
    "docs/[!.]*.png",
    "notebooks/[!.]*.ipynb",
    "notebooks/glossary.md",
    "exercises/[!.]*.ipynb",
    "exercises/README.md",
    "exercises/checks/[!.]*.json",
)


def build_wheel(folder: Path) -> Path:
    """Write the wheel into a folder, and return its path."""
    from hatchling.builders.wheel import WheelBuilder

    with TemporaryDirectory() as scratch:
        unwanted = shutil.ignore_patterns("material", "__pycache__", ".*")
        shutil.copytree(PACKAGE, Path(scratch, "coursekit"), ignore=unwanted)
        for path in (path for pattern in MATERIAL for path in material().glob(pattern)):
            name = path.relative_to(material())
            if path.suffix == ".ipynb" and SECRET.search(path.read_text("utf-8")):
                raise ValueError(f"{name} holds solutions. Move it to solutions/, and build again.")
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, Path(scratch, name))
        [wheel] = WheelBuilder(scratch).build(directory=str(folder), versions=["standard"])
    return Path(wheel)
