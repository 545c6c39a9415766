"""Files of cached bytecode. Services load this as they start, so it imports only built-ins."""

from __future__ import annotations

# Bound now, since tests may replace them in their modules.
from _imp import source_hash
from _io import FileIO
from marshal import dumps, loads
from posix import getpid, replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHECK_BYTES = 8


def read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


def name(key: bytes) -> str:
    return (source_hash(1, key) + source_hash(2, key)).hex()


def get(path: str) -> Any:
    """Gives nothing for a file that is missing or damaged."""
    try:
        content = read(path)
    except OSError:
        return None
    check, content = content[:CHECK_BYTES], content[CHECK_BYTES:]
    return loads(content) if check == source_hash(0, content) else None


def put(path: str, value: Any) -> None:
    content = dumps(value)
    content, draft = source_hash(0, content) + content, f"{path}.{getpid()}.{id(content)}"
    try:
        with FileIO(draft, "w") as file:
            is_whole = file.write(content) == len(content)
        if is_whole:
            replace(draft, path)
    except OSError:
        return
