"""The speaker's notes, in a second window. jupyterlab-slideshow has no such view."""

from pathlib import Path

import anywidget
import traitlets


class SpeakerNotes(anywidget.AnyWidget):
    """A button, and the key N, that open a window which follows the slides."""

    _esm = Path(__file__).with_name("speaker.js").read_text(encoding="utf-8")
    page = traitlets.Unicode().tag(sync=True)
    title = traitlets.Unicode().tag(sync=True)


def speaker_notes(file: str, title: str) -> SpeakerNotes | str:
    """The notes in a file. If it is missing, the cells below must still run."""
    if not Path(file).exists():
        return f"The speaker's notes need {file} in the folder of this deck."
    return SpeakerNotes(page=Path(file).read_text(encoding="utf-8"), title=title)
