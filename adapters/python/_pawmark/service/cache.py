"""Keeps probed bytecode by content, where no plain run looks."""

from __future__ import annotations

import os
import sys
from _imp import source_hash

from _pawmark import stored
from _pawmark.service import KIT
from _pawmark.service.relay import Relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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
        weavers = [stored.read(f"{KIT}/_pawmark/{it}weaving.py") for it in ("", "service/")]
        facts = sys.version, sys.flags.optimize, sys._xoptions, relay.ask("version")
        self.maker = source_hash(0, repr(facts).encode() + b"".join(weavers))

    def name(self, paths: tuple[str, str], source: bytes) -> str:
        return stored.name(self.maker + ascii(paths).encode() + source)

    def get(self, name: str) -> Any:
        return stored.get(f"{self.folder}/{name}") if self.folder else None

    def put(self, name: str, value: Any) -> None:
        if self.folder:
            stored.put(f"{self.folder}/{name}", value)
