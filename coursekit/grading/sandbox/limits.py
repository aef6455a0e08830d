"""What a submission may use, and the watchdog that holds a running process to it."""

import contextlib
import math
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

GRACE_SECONDS = 2.0  # after which code that ignores its time limit is ended by force
WALL_FACTOR = 5  # the limit on the clock, as a multiple of that on processor time
TICK = 0.1
MAX_FILES = 10_000
CPU, WALL, DISK = "processor time", "clock", "disk"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Limits:
    """What one submission may use. Seconds are of processor time."""

    cell_seconds: float = 20
    total_seconds: float = 600
    memory_mb: int = 2048
    file_mb: int = 100
    confined: bool = True
    disk_mb: int = 500


class Watchdog:
    """Ends a process that takes too long over one request, or writes too much.

    The clock is a count of ticks, so it stands still while the grader is suspended.
    """

    def __init__(self, pid: int, scratch: Path, limits: Limits, kill: Callable[[], None]) -> None:
        self._pid, self._scratch, self._kill = pid, scratch, kill
        self._limits, self._done = limits, threading.Event()
        self._allowance = limits.disk_mb * 2**20 + self._bytes_on_disk()
        self._since = math.inf  # the processor time at the first tick of this request
        self._due = math.inf  # on the clock
        self.cpu = self.wall = 0.0
        self.exceeded = ""
        threading.Thread(target=self._watch, daemon=True).start()

    def begin(self) -> None:
        """A request has been sent."""
        self._since = math.inf
        self._due = self.wall + WALL_FACTOR * self._limits.cell_seconds + GRACE_SECONDS

    def end(self) -> None:
        """Its reply has come."""
        self._due = math.inf

    def close(self) -> None:
        """Stop watching."""
        self._done.set()

    def _watch(self) -> None:
        while not self.exceeded and not self._done.wait(TICK):
            self.wall += TICK
            with contextlib.suppress(psutil.Error):
                self.cpu = sum(psutil.Process(self._pid).cpu_times()[:2])
            self._since = min(self._since, self.cpu) if self._due < math.inf else math.inf
            if self._bytes_on_disk() > self._allowance:
                self.exceeded = DISK
            elif self.cpu - self._since > self._limits.cell_seconds + GRACE_SECONDS:
                self.exceeded = CPU
            elif self.wall > self._due:
                self.exceeded = WALL
        if self.exceeded:
            with contextlib.suppress(OSError):
                self._kill()

    def _bytes_on_disk(self) -> float:
        """The size of the scratch folder, and of files that are deleted but still open."""
        total, count, open_files = 0, 0, f"/proc/{self._pid}/fd"
        folders = [str(self._scratch), open_files]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if (count := count + 1) > MAX_FILES:
                            return math.inf
                        with contextlib.suppress(OSError):
                            if folder == open_files:
                                total += 0 if entry.stat().st_nlink else entry.stat().st_size
                            elif entry.is_dir(follow_symlinks=False):
                                folders.append(entry.path)
                            else:
                                total += entry.stat(follow_symlinks=False).st_size
            except FileNotFoundError:
                continue
            except OSError:  # a folder that is hidden from the grader could hold anything
                if folder != open_files:
                    return math.inf
        return total
