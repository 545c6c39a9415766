"""Compiles source with probes, and caches the result where no plain run looks."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import MAGIC_NUMBER
from posix import mkdir
from types import CodeType
from typing import NamedTuple

from _pawmark import stored, weaving
from _pawmark.channel import Channel
from _pawmark.probes import TAG_DIGITS


class Compiled(NamedTuple):
    tag: str
    code: CodeType
    keepers: list[str]
    spoilers: list[str]


class Rewriter(NamedTuple):
    """What a loader does to a tree before it compiles it."""

    # Differs whenever the result may.
    name: str
    rewrite: Callable[[ast.Module, bytes, str], None]


PLAIN = Rewriter("", lambda *_: None)


class Compiler:
    def __init__(self, channel: Channel, folder: str) -> None:
        self.channel, self.folder = channel, f"{folder}/bytecode"
        self.python = repr((sys.version, MAGIC_NUMBER, sys.flags.optimize, sys._xoptions))

    def probed(self, path: str, rewriter: Rewriter) -> Compiled | None:
        """Gives nothing for a file that cannot have probes. Its own loader reports any error."""
        try:
            source, name = self.read(path, rewriter)
            if cached := stored.get(f"{self.folder}/{name}"):
                return Compiled(*cached)
            compiled = self.compile(path, source, name[:TAG_DIGITS], rewriter)
        except Exception:
            return None
        self.save(name, tuple(compiled))
        return compiled

    def compiles(self, path: str) -> bool:
        """Python refuses some files that parse, such as one with `await` outside a coroutine."""
        try:
            source, name = self.read(path, PLAIN)
            if not self.channel.access(f"{self.folder}/{name}-compiles", os.F_OK):
                compile(source, path, "exec", dont_inherit=True)
                self.save(f"{name}-compiles", None)
        except Exception:
            return False
        return True

    def read(self, path: str, rewriter: Rewriter) -> tuple[bytes, str]:
        """Returns the source, and the name of its code in the cache."""
        source = stored.read(path)
        key = repr((self.python, rewriter.name, path)).encode() + source
        return source, stored.name(key)

    def compile(self, path: str, source: bytes, tag: str, rewriter: Rewriter) -> Compiled:
        sites = self.channel.request(b"python ", source.decode())["sites"]
        tree = ast.parse(source, path)
        functions = weaving.find_functions(tree, sites)
        rewriter.rewrite(tree, source, path)
        for position, site in enumerate(sites):
            if site["unit"] is not None:
                weaving.weave(functions[position], site, tag)
        keepers = [f"{tag}{site['unit']}+" for site in sites if site["gates"]]
        spoilers = [f"{tag}{site['unit']}" for site in sites if site["spoils"]]
        return Compiled(tag, compile(tree, path, "exec", dont_inherit=True), keepers, spoilers)

    def save(self, name: str, value: object) -> None:
        with suppress(OSError):
            mkdir(self.folder, 0o700)
        stored.put(f"{self.folder}/{name}", value)
