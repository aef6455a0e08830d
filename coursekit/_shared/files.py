"""Where the course's own files are, and writing a file safely."""

import os
import shutil
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
WELCOME = "welcome.ipynb"


def material() -> Path:
    """The folder that holds the lectures: inside an installed wheel, or the checkout."""
    packed = PACKAGE / "course" / "material"
    return packed if packed.is_dir() else PACKAGE.parent


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a file in one step, so that an interruption leaves the old one whole."""
    if path.is_symlink():  # the link stays a link
        path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")  # another process may write too
    draft.write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path)
