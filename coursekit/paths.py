"""Where the course's own files are."""

from pathlib import Path

WELCOME = "welcome.ipynb"


def material() -> Path:
    """The folder that holds the lectures: inside an installed wheel, or the checkout."""
    package = Path(__file__).parent
    packed = package / "course" / "material"
    return packed if packed.is_dir() else package.parent


def write_whole(path: Path, content: str | bytes) -> None:
    """Write a file in one step, so that an interruption leaves the old one whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))
    draft.replace(path)
