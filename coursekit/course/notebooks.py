"""Running a notebook, and storing it so that a rerun changes no byte."""

import base64
import copy
import os
import subprocess
import warnings
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import numpy as np
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image, ImageChops, ImageFilter

from coursekit._shared import write_atomically
from coursekit.course.start import keep_pictures

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
TRANSIENT = ("execution", "collapsed", "scrolled", "trusted")


def read(path: Path) -> NotebookNode:
    """A notebook in the current format."""
    return nbformat.read(path, as_version=4)


def write(notebook: NotebookNode, path: Path) -> None:
    """Save a notebook."""
    write_atomically(path, nbformat.writes(notebook) + "\n")


def execute(notebook: NotebookNode) -> NotebookNode:
    """A normalised copy of a notebook, run from top to bottom in a fresh kernel."""
    notebook = copy.deepcopy(notebook)
    # With no folders to search, the only kernel is this interpreter.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook, manager, timeout=600, coalesce_streams=True, store_widget_state=False
    )
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Proactor event loop")  # pyzmq's, harmless, on Windows
        # Whether a progress bar appears depends on the machine's speed.
        environment = {**os.environ, "TQDM_DISABLE": "1"}
        client.execute(cwd=scratch, env=environment, stderr=subprocess.DEVNULL, cleanup_kc=True)
    return normalised(notebook)


def normalised(notebook: NotebookNode) -> NotebookNode:
    """Drop timings, widget state and versions. A widget is left as its picture."""
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        for key in TRANSIENT:
            cell.metadata.pop(key, None)
    keep_pictures({"type": "notebook", "content": notebook})
    return notebook


def differences(stored: NotebookNode, fresh: NotebookNode) -> list[str]:
    """Where a stored notebook disagrees with a fresh run, in its text or in its pixels."""
    found = [] if stored.metadata == fresh.metadata else ["the metadata are not normalised"]
    for number, (old, new) in enumerate(zip(stored.cells, fresh.cells, strict=True), start=1):
        if old.cell_type != "code":
            continue
        if old.execution_count != new.execution_count:
            found.append(f"cell {number} was not run in order")
        elif list(map(_text, old.outputs)) != list(map(_text, new.outputs)):
            found.append(f"cell {number} has other output")
        elif not all(map(_same_picture, old.outputs, new.outputs)):
            found.append(f"cell {number} has another figure")
    return found


def _text(output: NotebookNode) -> tuple[Any, ...]:
    data = output.get("data", {})
    shown = output.get("text"), data.get("text/plain"), data.get("text/markdown")
    return output.output_type, sorted(data), *shown, output.get("evalue")


def _same_picture(old: NotebookNode, new: NotebookNode) -> bool:
    if "image/png" not in old.get("data", {}):
        return True
    a, b = (Image.open(BytesIO(base64.b64decode(o.data["image/png"]))) for o in (old, new))
    if a.size != b.size:
        return False
    # Builds of the font library shade the edges of letters differently; a blur evens that out.
    soft = (image.convert("RGB").filter(ImageFilter.GaussianBlur(2)) for image in (a, b))
    return bool(np.asarray(ImageChops.difference(*soft)).max() <= 40)
