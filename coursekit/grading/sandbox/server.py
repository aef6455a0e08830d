"""Setting up a student's process, and the server that forks one for each submission.

Neither ever sees a test or a master.
"""

import concurrent.futures
import contextlib
import io
import multiprocessing.pool
import os
import signal
import socket
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO, Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from coursekit.checks import serialisation
from coursekit.grading.masters.names import SETTINGS
from coursekit.grading.sandbox import confinement, protocol
from coursekit.grading.sandbox.runner import Runner
from coursekit.grading.sandbox.warming import warm_up


def make_shell() -> InteractiveShell:
    """A shell without history or a screen, which skips `!commands` and installations."""
    shell: Any = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.system = shell.getoutput = lambda *arguments, **options: []
    for name in SETTINGS:
        shell.magics_manager.magics["line"][name] = lambda line: None
    shell.user_ns["exit"] = shell.user_ns["quit"] = sys.exit
    # A confined process cannot start others, so their work is done by threads.
    multiprocessing.get_context().Lock = threading.Lock  # type: ignore[method-assign,assignment]
    multiprocessing.Pool = multiprocessing.pool.ThreadPool  # type: ignore[assignment]
    vars(concurrent.futures)["ProcessPoolExecutor"] = concurrent.futures.ThreadPoolExecutor
    return shell


def serve(shell: InteractiveShell, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    """Take on the limits that the first message states, then answer requests."""
    setup = protocol.receive(incoming)
    scratch = Path(setup["scratch"])
    os.chdir(scratch)
    os.environ.update(HOME=str(scratch), TMPDIR=str(scratch), TEMP=str(scratch))
    tempfile.tempdir = None
    sys.path.insert(0, str(scratch))
    chdir = os.chdir

    def stay_inside(path: Any) -> None:
        """A move to a folder on the student's own machine is passed over."""
        if os.path.isdir(path) and Path(path).resolve().is_relative_to(scratch.resolve()):
            chdir(path)

    os.chdir = stay_inside
    if sys.platform == "linux":
        import resource

        in_use = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
        sizes = {"AS": in_use + setup["memory_mb"] * 2**20, "FSIZE": setup["file_mb"] * 2**20}
        sizes |= {"CORE": 0, "NOFILE": 256}
        for name, size in sizes.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (size, size))
    if setup["confined"]:
        confinement.confine(scratch)
    protocol.send(outgoing, {"pid": os.getpid()})
    Runner(shell, incoming, outgoing, setup["cell_seconds"]).serve()


class _Exactly:
    """Reads from a socket without a buffer, which would swallow the next request."""

    def __init__(self, source: socket.socket) -> None:
        self.read = lambda size: source.recv(size, socket.MSG_WAITALL)


def _rehearse(shell: InteractiveShell) -> None:
    """Fill the caches that the first requests of each process would have to fill."""
    tempfile.gettempdir()
    runner = Runner(shell, io.BytesIO(), io.BytesIO(), 1)
    runner.objects[0] = lambda *values: (values, [0.5], np.ones(2), np.float64(1), runner.run)
    given = serialisation.encode([(np.ones(2), 1), {}])
    setting: dict[str, Any] = dict.fromkeys(["random", "errors", "overrides", "forbid"], ())
    for _ in range(10):  # the interpreter specialises code that it has run several times
        protocol.send(runner.outgoing, runner.answer("run", ["pass", 0, 0, False], 1, ""))
        runner.answer("call", [0, given, setting], 2, "")


def fork_server(control: socket.socket) -> None:
    """Import libraries when asked to, and fork a process for each socket that arrives."""
    shell = make_shell()
    if confinement.why_unavailable() is None:
        confinement.common_rules()
    while True:
        request, descriptors, *_ = socket.recv_fds(control, 1, 1)
        if not request:
            return
        if not descriptors:
            warm_up(protocol.receive(_Exactly(control)))
            _rehearse(shell)
            continue
        if (pid := os.fork()) == 0:
            try:
                control.close()
                os.setsid()
                serve(shell, *protocol.streams(descriptors[0]))
            finally:
                os._exit(0)
        os.close(descriptors[0])
        with contextlib.suppress(OSError):
            control.sendall(b"x")
            control.recv(1)  # the grader is done, or gone
        for end in os.kill, os.killpg:
            with contextlib.suppress(OSError):
                end(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        with contextlib.suppress(OSError):
            control.sendall(b"x")


def main(control: int | None) -> None:
    """Be a fork server or, where there is no fork, serve one submission over the standard pipes."""
    if control is not None:
        fork_server(socket.socket(fileno=control))
        return
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in 0, 1:
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    serve(make_shell(), incoming, outgoing)
