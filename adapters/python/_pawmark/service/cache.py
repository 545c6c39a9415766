"""Keeps probed bytecode by content, where no plain run looks."""

from __future__ import annotations

import os
import sys
from _imp import source_hash
from _io import FileIO
from marshal import dumps, loads

from _pawmark.service import KIT
from _pawmark.service.relay import Relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHECK_BYTES = 8


def read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


def writable_folder() -> str:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for folder in f"{KIT}/bytecode", f"{home}/pawmark/bytecode":
        try:
            os.makedirs(folder, 0o700, exist_ok=True)
            # What another user wrote there would run as this one.
            if os.stat(folder).st_uid == os.geteuid() and os.access(folder, os.W_OK):
                return folder
        except OSError:
            continue
    return ""


class Cache:
    def __init__(self, relay: Relay) -> None:
        self.folder = writable_folder()
        weavers = [read(f"{KIT}/_pawmark/{it}weaving.py") for it in ("", "service/")]
        facts = sys.version, sys.flags.optimize, sys._xoptions, relay.ask("version")
        self.maker = source_hash(0, repr(facts).encode() + b"".join(weavers))

    def name(self, paths: tuple[str, str], source: bytes) -> str:
        key = self.maker + ascii(paths).encode() + source
        return (source_hash(1, key) + source_hash(2, key)).hex()

    def get(self, name: str) -> Any:
        try:
            content = read(f"{self.folder}/{name}") if self.folder else b""
        except OSError:
            return None
        check, content = content[:CHECK_BYTES], content[CHECK_BYTES:]
        return loads(content) if check == source_hash(0, content) else None

    def put(self, name: str, value: Any) -> None:
        content = dumps(value)
        draft = f"{self.folder}/{name}.{os.getpid()}.{id(content)}"
        try:
            if self.folder:
                with FileIO(draft, "w") as file:
                    file.write(source_hash(0, content) + content)
                os.replace(draft, f"{self.folder}/{name}")
        except OSError:
            return
