"""Confining the current process for good: Landlock for files, seccomp for everything else."""

import ctypes
import errno
import os
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path
from typing import Any

from coursekit._shared import PACKAGE

SYSTEM = "/usr/lib /usr/lib64 /lib /lib64 /usr/share/zoneinfo /usr/share/fonts"
SYSTEM_FILES = "/dev/urandom /etc/ld.so.cache /etc/localtime"
REFUSED = (
    # the network and other processes
    "socket fork vfork execve execveat ptrace process_vm_readv process_vm_writev io_uring_setup "
    "tkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_open pidfd_send_signal pidfd_getfd "
    "setpriority ioprio_set sched_setaffinity sched_setscheduler sched_setparam sched_setattr "
    "setsid setpgid unshare setns keyctl add_key request_key bpf perf_event_open "
    # memory and disk space that no limit counts
    "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open "
    "mq_unlink memfd_create fallocate"
)
# Landlock does not govern a file's mode, owner or times. Copying a file sets them, so they
# succeed and do nothing.
IGNORED = (
    "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat "
    "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"
)
CLONE_THREAD, F_SETOWN, F_SETOWN_EX, FIOSETOWN, SIOCSPGRP = 0x10000, 8, 15, 0x8901, 0x8902


def why_unavailable() -> str | None:
    """The reason that this machine cannot confine a process, or None if it can."""
    if sys.platform != "linux":
        return "it needs Linux (on Windows, WSL2 will do)"
    from py_landlock import LandlockError, get_abi_version

    try:
        get_abi_version()
    except (LandlockError, OSError):
        return "Landlock, which came with Linux 5.13, is not enabled in this kernel or container"
    try:
        import pyseccomp  # noqa: F401
    except (RuntimeError, OSError):
        return "the system library libseccomp is not installed"
    return None


def readable() -> list[Path]:
    """The Python installation and this package. A checkout around the package is not among them."""
    paths = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    paths += [*site.getsitepackages(), f"{sys.prefix}/lib", f"{sys.base_prefix}/lib"]
    paths += [entry for entry in sys.path if entry.endswith("-packages")]
    paths += [str(PACKAGE), *SYSTEM.split()]
    return sorted({Path(path).resolve() for path in paths if os.path.isdir(path)})


@cache
def common_rules() -> tuple[Any, Any]:
    """The rules for files and system calls that all processes share. They are not yet in force."""
    import pyseccomp
    from py_landlock import AccessFs, Landlock

    files = Landlock(strict=False).allow_read(*readable())
    files.add_path_rule(*filter(os.path.exists, SYSTEM_FILES.split()), access=AccessFs.READ_FILE)
    files.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)

    calls, Arg = pyseccomp.SyscallFilter(pyseccomp.ALLOW), pyseccomp.Arg
    refuse = pyseccomp.ERRNO(errno.EPERM)
    for action, names in (refuse, REFUSED), (pyseccomp.ERRNO(0), IGNORED):
        for name in names.split():
            if pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name) != -1:
                calls.add_rule(action, name)
    # Threads, but no processes. clone3 hides its flags, so it is made to look absent.
    calls.add_rule(refuse, "clone", Arg(0, pyseccomp.MASKED_EQ, CLONE_THREAD, 0))
    calls.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "clone3")
    if files.abi_version < 3:
        # Before Linux 6.2, Landlock lets a file be emptied without the right to write to it:
        # by truncate, or by opening it with O_TRUNC but not for writing. openat2 hides its flags.
        calls.add_rule(refuse, "truncate")
        calls.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "openat2")
        for name, place in ("open", 1), ("openat", 2):
            for mode in os.O_RDONLY, os.O_ACCMODE:
                flags = Arg(
                    place, pyseccomp.MASKED_EQ, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | mode
                )
                calls.add_rule(refuse, name, flags)
    calls.add_rule(refuse, "prlimit64", Arg(0, pyseccomp.NE, 0))
    # These would have the kernel send a signal on the process's behalf.
    for name, request in (
        ("fcntl", F_SETOWN),
        ("fcntl", F_SETOWN_EX),
        ("ioctl", FIOSETOWN),
        ("ioctl", SIOCSPGRP),
    ):
        calls.add_rule(refuse, name, Arg(1, pyseccomp.MASKED_EQ, 0xFFFFFFFF, request))
    return files, calls


def confine(scratch: Path) -> None:
    """From now on: read only what is `readable`, write only `scratch`, and reach nothing else."""
    import pyseccomp
    from py_landlock import AccessFs

    files, calls = common_rules()
    if files.abi_version >= 2:  # before that, no file can be moved to another folder
        files.add_path_rule(scratch, access=AccessFs.REFER)
    files.allow_read_write(scratch).apply()

    # Give up all capabilities, in case the grader runs as root (capset, version 3).
    header, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None).capset(header, nothing):
        raise OSError("The process could not give up its capabilities.")

    another = pyseccomp.Arg(0, pyseccomp.NE, os.getpid())
    for name in "kill", "tgkill":
        calls.add_rule(pyseccomp.ERRNO(errno.EPERM), name, another)
    calls.load()
