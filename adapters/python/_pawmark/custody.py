"""Tells who may keep what a test reads, from the code that is on the stack."""

from __future__ import annotations

import functools
import linecache
import os
import sys
from types import FrameType
from typing import Any

from _pawmark.probes import Probes

NOBODY, ANYONE = "", "*"

# These hand what they read to their caller, and keep none of it.
FORGETFUL = frozenset(
    """_pawmark _pytest _frozen_importlib _frozen_importlib_external _compression asyncio bz2 codecs
    compression concurrent configparser contextlib copy csv doctest fileinput functools genericpath
    glob gzip runpy
    importlib inspect io json linecache logging lzma multiprocessing os pathlib pickle pkgutil
    plistlib posixpath shutil subprocess tarfile tempfile threading tokenize tomllib traceback
    unittest warnings xml zipfile zipimport""".split()  # noqa: SIM905
)

READS = frozenset(["open", "os.listdir", "os.scandir"])
SPAWNS = frozenset(["os.fork", "os.posix_spawn", "os.system", "subprocess.Popen"])
IMPORT_SYSTEM = vars(sys.modules["_frozen_importlib_external"])


class Custody:
    def __init__(self, probes: Probes) -> None:
        self.probes, self.channel = probes, probes.channel
        # The globals of probed modules, by address.
        self.namespaces: dict[int, dict[str, Any]] = {}

    def install(self) -> None:
        watched, claim = READS | SPAWNS, self.claim

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in watched:
                claim(event, arguments)

        sys.addaudithook(hook)
        self.wrap_line_cache()

    def wrap_line_cache(self) -> None:
        """It is forgetful only because each use of a cached file is reported as a read."""
        original, channel = linecache.getlines, self.channel

        @functools.wraps(original)
        def getlines(filename: Any, *arguments: Any, **options: Any) -> Any:
            entry = linecache.cache.get(filename, ())
            # Lines that came from no file have no date.
            if len(entry) == 4 and entry[1] is not None and channel.scope != "aside":
                path, holder = channel.absolute(entry[3]), self.holder(sys._getframe(1))
                if channel.is_news((path, holder)):
                    channel.note("read", path)
                    channel.note("opened", path, holder)
            return original(filename, *arguments, **options)

        linecache.getlines = getlines

    def is_probed(self, namespace: dict[str, Any]) -> bool:
        return self.probes.state.address(namespace) in self.namespaces

    def holder(self, frame: FrameType | None) -> str:
        """Code without probes may be a cache, and then every later test may be served by it."""
        while frame:
            if self.is_probed(frame.f_globals):
                if frame.f_code.co_name == "<module>":
                    break
            else:
                name = frame.f_globals.get("__name__")
                package = name.partition(".")[0] if type(name) is str else "functools"
                if package == "pluggy":
                    break
                if package not in FORGETFUL and not frame.f_code.co_filename.startswith("<doctest"):
                    return ANYONE
            frame = frame.f_back
        return self.probes.keeper

    def claim(self, event: str, arguments: tuple[Any, ...]) -> None:
        """An error here would fail the test's own call. What is not claimed is shared anyway."""
        try:
            if self.channel.scope in ("aside", "runner", "search") or self.channel.is_fork:
                return
            caller = sys._getframe(2)
            if event in SPAWNS:
                self.channel.send("spawned", self.holder(caller))
            elif caller.f_globals is not IMPORT_SYSTEM and isinstance(arguments[0], (str, bytes)):
                is_read = event != "open" or not arguments[2] & os.O_WRONLY
                if is_read and (self.channel.scope or self.probes.state.test):
                    path = self.channel.absolute(os.fsdecode(arguments[0]))
                    self.channel.note("opened", path, self.holder(caller))
        except Exception:
            return
