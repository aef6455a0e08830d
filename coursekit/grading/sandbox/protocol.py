"""Messages between the grader and a student's process: a length, then JSON."""

import json
from typing import IO, Any

MAX_BYTES = 64 * 2**20


def streams(descriptor: int) -> tuple[IO[bytes], IO[bytes]]:
    """A socket's two directions as plain files, which are quicker than those of `makefile`."""
    return open(descriptor, "rb", closefd=False), open(descriptor, "wb", closefd=False)


def send(stream: IO[bytes], message: Any) -> None:
    """Write one message."""
    body = json.dumps(message).encode()
    if len(body) > MAX_BYTES:
        raise OverflowError(f"A value of over {MAX_BYTES // 2**20} MB cannot be checked.")
    stream.write(len(body).to_bytes(8) + body)
    stream.flush()


def receive(stream: Any) -> Any:
    """Read one message; EOFError if the other side is gone or talks nonsense."""
    size = int.from_bytes(stream.read(8))
    try:
        return json.loads(stream.read(size if size <= MAX_BYTES else 0))
    except (ValueError, RecursionError):
        raise EOFError from None
