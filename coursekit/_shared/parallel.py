"""Long work in chunks: through joblib, with a progress bar."""

import sys
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from coursekit._shared.types import Seed

DELAY = 2  # seconds
Result = TypeVar("Result")
_inside_chunk: ContextVar[bool] = ContextVar("inside_chunk", default=False)


def run_chunks(
    work: Callable[..., Result], chunks: Iterable[tuple[Any, ...]], count: int, label: str
) -> Iterator[Result]:
    """Yield work(*chunk) in order, taking chunks only as they are needed.

    `joblib.parallel_config` decides where they run. The bar appears after two seconds.
    """
    if count <= 1 or _inside_chunk.get():  # only the outermost loop is shared out and shown
        yield from (work(*chunk) for chunk in chunks)
        return
    from joblib import Parallel, delayed

    jobs = (delayed(_run)(work, chunk) for chunk in chunks)
    yield from progress(Parallel(return_as="generator")(jobs), count, label)


def progress(items: Iterable[Result], count: int, label: str) -> Iterator[Result]:
    """Yield the items, with a bar after two seconds. Within a chunk there is no bar."""
    if count <= 1 or _inside_chunk.get():
        yield from items
        return
    from tqdm import tqdm

    class Bar(tqdm):
        _lock = threading.RLock()  # tqdm's own is a semaphore, which a forked process would leak

    output = _CellOutput.here()
    try:
        yield from Bar(
            items,
            label,
            count,
            leave=False,
            file=output,
            delay=DELAY,
            ncols=80 if output else None,
        )
    finally:
        if output:
            output.close()


class _CellOutput:
    """Where a bar goes in a notebook: one output that is updated, and emptied at the end."""

    def __init__(self, publish: Callable[..., None]) -> None:
        self._publish, self._id, self._shown = publish, uuid.uuid4().hex, False

    @classmethod
    def here(cls) -> Any:
        """The output, or None outside a notebook."""
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        return cls(shell.display_pub.publish) if hasattr(shell, "kernel") and shell else None

    encoding = "utf-8"

    def write(self, text: str) -> None:
        if text.strip():
            self._show({"text/plain": text.strip()})

    def close(self) -> None:
        if self._shown:
            self._show({})

    def _show(self, data: dict[str, str]) -> None:
        self._publish(data, transient={"display_id": self._id}, update=self._shown)
        self._shown = True


def _run(work: Callable[..., Result], chunk: tuple[Any, ...]) -> Result:
    token = _inside_chunk.set(True)
    try:
        return work(*chunk)
    finally:
        _inside_chunk.reset(token)


def seeds(rng: Seed, count: int) -> list[int]:
    """One seed for each chunk, so that results do not depend on the number of workers."""
    return np.random.default_rng(rng).integers(2**63, size=count).tolist()
