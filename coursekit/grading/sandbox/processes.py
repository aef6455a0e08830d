"""Starting and ending students' processes, and talking to them."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import platformdirs
import psutil

from coursekit._shared import PACKAGE
from coursekit.grading.sandbox import protocol
from coursekit.grading.sandbox.limits import ONE_THREAD, Limits, Watchdog

SWITCHED_ON = "TQDM_DISABLE PYTHONUTF8 PYTHONDONTWRITEBYTECODE"
PASSED_ON = (
    "LD_LIBRARY_PATH OPENBLAS_CORETYPE OPENBLAS_L2_SIZE "
    # On Windows, libraries learn from these where the system is, and which processor it has.
    "SYSTEMROOT SYSTEMDRIVE WINDIR PROCESSOR_ARCHITECTURE PROCESSOR_ARCHITEW6432"
)


class SandboxError(BaseException):
    """The sandbox itself has failed. No test may take this for a wrong answer."""


class ProcessLost(Exception):
    """The process is gone: it crashed, or its watchdog ended it."""


class Process:
    """One running student process."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], kill: Callable[[], None]) -> None:
        self._incoming, self._outgoing, self.kill = incoming, outgoing, kill

    def ask(self, message: Any) -> dict[str, Any]:
        """Send a request and wait for the reply."""
        try:
            protocol.send(self._outgoing, message)
            reply = protocol.receive(self._incoming)
        except (EOFError, OSError):
            raise ProcessLost from None
        if not isinstance(reply, dict):
            raise ProcessLost
        return reply


class Sandbox:
    """Makes student processes, one at a time. They inherit nothing from the grader."""

    def __init__(self, modules: list[str], limits: Limits, forks: bool) -> None:
        self.limits, self._home = limits, tempfile.TemporaryDirectory(prefix="coursekit-")
        self._server: subprocess.Popen[bytes] | None = None
        if forks:
            self._control, theirs = socket.socketpair()
            with theirs:
                nowhere = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
                self._server = self._python(theirs.fileno(), pass_fds=[theirs.fileno()], **nowhere)
        self.preload(modules)

    def preload(self, modules: list[str]) -> None:
        """Have the server import some modules, so that no later process has to."""
        if self._server:
            self._control.sendall(b"m")
            with self._control.makefile("wb") as stream:
                protocol.send(stream, modules)

    def _python(self, control: int | None, **options: Any) -> "subprocess.Popen[bytes]":
        environment = dict.fromkeys(SWITCHED_ON.split(), "1") | ONE_THREAD
        environment |= {name: self._home.name for name in ("HOME", "USERPROFILE", "IPYTHONDIR")}
        # The font cache can take seconds to build, so it is kept from one run to the next.
        fonts = platformdirs.user_cache_path("coursekit", appauthor=False) / "matplotlib"
        environment |= {"MPLBACKEND": f"module://{__package__}.backend", "MPLCONFIGDIR": str(fonts)}
        environment |= {"JOBLIB_MULTIPROCESSING": "0", "PYTHONHASHSEED": "0"}
        environment |= {name: os.environ[name] for name in PASSED_ON.split() if name in os.environ}
        environment["PATH"] = os.defpath
        paths = [entry for entry in sys.path if os.path.isabs(entry) and entry != os.getcwd()]
        if str(PACKAGE.parent) not in paths:
            paths.insert(0, str(PACKAGE.parent))
        code = f"import sys; sys.path[:] = {paths!r}; from {__package__}.server import main"
        return subprocess.Popen(
            [sys.executable, "-c", f"{code}; main({control})"],
            cwd=self._home.name,
            env=environment,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            **options,
        )

    @contextlib.contextmanager
    def process(self, scratch: Path) -> Iterator[tuple[Process, Watchdog]]:
        """A fresh process at work in `scratch`; it ends, with all that it started, on leaving."""
        with self._forked() if self._server else self._spawned() as process:
            setup = {"scratch": str(scratch), **asdict(self.limits)}
            try:
                pid = process.ask(setup)["pid"]
            except ProcessLost:
                raise SandboxError from None
            with contextlib.closing(Watchdog(pid, scratch, self.limits, process.kill)) as watchdog:
                yield process, watchdog

    @contextlib.contextmanager
    def _forked(self) -> Iterator[Process]:
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                socket.send_fds(self._control, [b"x"], [theirs.fileno()])
            if not self._control.recv(1):
                raise SandboxError
        except OSError:
            raise SandboxError from None
        incoming, outgoing = protocol.streams(ours.fileno())
        try:
            # Hanging up wakes the reader; the server ends the process on leaving.
            yield Process(incoming, outgoing, lambda: ours.shutdown(socket.SHUT_RDWR))
        finally:
            self._control.sendall(b"x")
            self._control.recv(1)
            with ours, incoming, contextlib.suppress(OSError):
                outgoing.close()

    @contextlib.contextmanager
    def _spawned(self) -> Iterator[Process]:
        child = self._python(None, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert child.stdin and child.stdout

        def kill() -> None:
            with contextlib.suppress(OSError, psutil.Error):
                if sys.platform == "win32":  # which has no process groups
                    for each in [*psutil.Process(child.pid).children(recursive=True), child]:
                        with contextlib.suppress(psutil.Error):
                            each.kill()
                else:
                    os.killpg(child.pid, signal.SIGKILL)

        try:
            yield Process(child.stdout, child.stdin, kill)
        finally:
            kill()
            with contextlib.suppress(OSError), child:
                pass

    def close(self) -> None:
        """End the server."""
        if self._server:
            self._control.close()
            self._server.kill()
            self._server.wait()
        self._home.cleanup()
