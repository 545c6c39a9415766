"""Compiles source with probes, and caches the result where no plain run looks."""

from __future__ import annotations

import _imp
import ast
import os
import sys
from _io import FileIO
from collections.abc import Callable
from contextlib import suppress
from importlib.util import MAGIC_NUMBER
from marshal import dumps, loads
from posix import getpid, mkdir, replace
from types import CodeType
from typing import NamedTuple

from _pawmark import weaving
from _pawmark.channel import Channel
from _pawmark.probes import TAG_DIGITS

CHECK_BYTES = 8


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


def without_probes(probed: CodeType) -> CodeType:
    """Finds a function's code in a plain compilation of its file."""
    with FileIO(probed.co_filename) as file:
        pending = [compile(file.readall(), probed.co_filename, "exec", dont_inherit=True)]
    twins = []
    while pending:
        code = pending.pop()
        pending += [it for it in code.co_consts if type(it) is CodeType]
        if (code.co_name, code.co_firstlineno) == (probed.co_name, probed.co_firstlineno):
            twins.append(code)
    return twins[0] if len(twins) == 1 else probed


class Compiler:
    def __init__(self, channel: Channel, folder: str) -> None:
        self.channel, self.folder = channel, f"{folder}/bytecode"
        self.python = repr((sys.version, MAGIC_NUMBER, sys.flags.optimize, sys._xoptions))

    def probed(self, path: str, rewriter: Rewriter) -> Compiled | None:
        """Gives nothing for a file that cannot have probes. Its own loader reports any error."""
        try:
            source, name = self.read(path, rewriter)
            with suppress(Exception), FileIO(f"{self.folder}/{name}") as cached:
                check, content = cached.read(CHECK_BYTES), cached.readall()
                if check == _imp.source_hash(0, content):
                    return Compiled(*loads(content))
            compiled = self.compile(path, source, name[:TAG_DIGITS], rewriter)
        except Exception:
            return None
        content = dumps(tuple(compiled))
        self.save(name, _imp.source_hash(0, content) + content)
        return compiled

    def compiles(self, path: str) -> bool:
        """Python refuses some files that parse, such as one with `await` outside a coroutine."""
        try:
            source, name = self.read(path, PLAIN)
            if not self.channel.access(f"{self.folder}/{name}-compiles", os.F_OK):
                compile(source, path, "exec", dont_inherit=True)
                self.save(f"{name}-compiles", b"")
        except Exception:
            return False
        return True

    def read(self, path: str, rewriter: Rewriter) -> tuple[bytes, str]:
        """Returns the source, and the name of its code in the cache."""
        with FileIO(path) as file:
            source = file.readall()
        key = repr((self.python, rewriter.name, path)).encode() + source
        return source, (_imp.source_hash(1, key) + _imp.source_hash(2, key)).hex()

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

    def save(self, name: str, content: bytes) -> None:
        draft = f"{self.folder}/{name}.{getpid()}.{id(content)}"
        with suppress(OSError):
            with suppress(FileExistsError):
                mkdir(self.folder, 0o700)
            with FileIO(draft, "w") as file:
                is_whole = file.write(content) == len(content)
            if is_whole:
                replace(draft, f"{self.folder}/{name}")
