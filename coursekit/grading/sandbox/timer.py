"""Interrupting Python code that runs too long."""

import contextlib
import ctypes
import signal
import threading
import time
from collections.abc import Iterator
from functools import cache
from typing import Any


class TimeLimitExceeded(BaseException):
    """Raised inside code that has run too long."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise TimeLimitExceeded in the main thread after some seconds of processor time."""
    if not hasattr(signal, "setitimer"):
        yield from _limit_by_thread(seconds)
        return
    _handle_timer()
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@cache
def _handle_timer() -> None:
    def interrupt(*_: Any) -> None:
        raise TimeLimitExceeded

    signal.signal(signal.SIGPROF, interrupt)


def _limit_by_thread(seconds: float) -> Iterator[None]:
    """Windows has no timer signals, so another thread raises the exception in this one."""
    thread, done = ctypes.c_ulong(threading.get_ident()), threading.Event()
    due = time.process_time() + seconds

    def watch() -> None:
        while not done.wait(0.05):
            if time.process_time() > due:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    thread, ctypes.py_object(TimeLimitExceeded)
                )
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
