"""Reports what Python's searches mean. Left raw, one new file would select every test."""

from __future__ import annotations

import functools
import linecache
import sys
from collections.abc import Callable, Iterable
from importlib import machinery
from typing import Any

from _pawmark.channel import Channel
from _pawmark.modules import attribute, hidden

ENDINGS = "/".join(["", *machinery.all_suffixes()])


class Searches:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def install(self, sought: Iterable[str], searched: Iterable[str]) -> None:
        self.explain_start_up(sought, searched)
        self.wrap_finder()
        # Doctests and debuggers have it check the date of every source that it ever read.
        linecache.checkcache = self.set_aside(linecache.checkcache)

    def explain_start_up(self, sought: Iterable[str], searched: Iterable[str]) -> None:
        """Python listed the folders on its path, but only to look for these names."""
        stems = "/".join(sorted(name for name in {*sought, *sys.modules} if "." not in name))
        for entry in {*searched, *map(str, sys.path)}:
            folder = self.channel.absolute(entry)
            self.channel.note("explained", folder)
            self.channel.note("names", folder, stems, ENDINGS)
            self.channel.note("names", folder, "*", ".pth")

    def wrap_finder(self) -> None:
        finder: Any = machinery.FileFinder
        original, channel = finder.find_spec, self.channel

        @hidden
        def find_spec(self: Any, fullname: str, target: object = None) -> Any:
            stem = fullname.rpartition(".")[2]
            channel.note("names", channel.absolute(self.path), stem, ENDINGS)
            return original(self, fullname, target)

        finder.find_spec = find_spec
        finder._fill_cache = self.set_aside(finder._fill_cache)

    def set_aside(self, original: Callable[..., Any]) -> Callable[..., Any]:
        """For work whose meaning is reported in another way."""
        send = self.channel.send

        @functools.wraps(original)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            send("enter", "aside")
            try:
                return original(*arguments, **options)
            finally:
                send("leave", "aside")

        return wrapper

    def adapt(self, name: str, module: Any) -> None:
        """The search for installed packages lists every folder on the path."""
        if name not in ("importlib.metadata", "importlib_metadata"):
            return
        folder, channel = attribute(module, "FastPath"), self.channel
        if not (hasattr(folder, "search") and hasattr(folder, "children")):
            return
        original = folder.search

        def search(self: Any, name: object) -> Any:
            root = channel.absolute(str(self.root))
            channel.note("read", root)
            channel.note("names", root, "*", ".dist-info/.egg-info/EGG-INFO")
            return original(self, name)

        folder.search = search
        folder.children = self.set_aside(folder.children)
