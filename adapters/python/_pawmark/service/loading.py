"""Loads the service's own modules with probes."""

from __future__ import annotations

import marshal
import os
import sys
from _thread import get_ident
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType

from _pawmark.modules import (
    BOOTSTRAP,
    STANDARD_LIBRARY,
    armed,
    hidden,
    is_installed,
    without_probes,
)
from _pawmark.service import KIT
from _pawmark.service.cache import Cache
from _pawmark.service.relay import quoted
from _pawmark.service.scopes import Tracker
from _pawmark.stored import read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

TAG_DIGITS = 12


class Loading:
    def __init__(self, tracker: Tracker, followers: dict[str, Callable[[Any], None]]) -> None:
        self.tracker, self.outbox = tracker, tracker.outbox
        # By module name: what to do once it has loaded.
        self.followers = followers
        self.root = os.path.join(os.path.realpath(os.environ.get("PAWMARK_SOURCES") or "."), "")
        archive = "{}/lib/python{}{}.zip".format(sys.base_prefix, *sys.version_info)
        self.libraries = STANDARD_LIBRARY, archive, f"{KIT}/", f"{sys.prefix}/bin/"
        self.cache: Cache | None = None
        # By kind and path.
        self.ids: dict[tuple[str, str], str] = {}
        # By file: its latest top-level code with probes.
        self.probed: dict[str, CodeType] = {}
        # The threads that are compiling, and so may be importing what that needs.
        self.busy: set[int] = set()
        tracker.state.travels = self.code_travels

    def install(self) -> None:
        self.wrap_loader()
        self.wrap_marshal()
        for name in list(self.followers):
            if name in sys.modules:
                self.follow(name, sys.modules[name])

    def is_library(self, path: str) -> bool:
        return is_installed(path) or path.startswith(self.libraries)

    def report(self, kind: str, path: str) -> None:
        site = self.ids.get((kind, path))
        if site is None:
            site = f"{kind}{os.urandom(8).hex()}"
            self.outbox.sites[site] = f'{{"kind":"{kind}","file":{quoted(path)}}}'
            self.ids[kind, path] = site
        self.tracker.reach(site)

    def wrap_loader(self) -> None:
        loader: Any = SourceFileLoader
        get_plain, loading, tracker = loader.get_code, self, self.tracker

        @hidden
        def exec_module(self: Any, module: ModuleType) -> None:
            name, opening = module.__name__, tracker.enter("")
            try:
                code = self.get_code(name)
                BOOTSTRAP._call_with_frames_removed(exec, code, module.__dict__)
            finally:
                tracker.leave(opening)
            if name in loading.followers:
                loading.follow(name, module)

        @hidden
        def get_code(self: Any, name: str) -> Any:
            # The code of `python -m` comes from here too. A subclass may compile in its own way.
            if type(self) is loader and name == self.name and (code := loading.prepare(self.path)):
                tracker.packages.add(name.partition(".")[0])
                return code
            return get_plain(self, name)

        loader.exec_module, loader.get_code = exec_module, get_code

    def wrap_marshal(self) -> None:
        """Probes would not survive it."""
        original = marshal.dumps

        def dumps(value: Any, *arguments: Any, **options: Any) -> bytes:
            if type(value) is CodeType and value.co_filename in self.probed:
                self.report("whole", os.path.abspath(value.co_filename))
                value = without_probes(value)
            return original(value, *arguments, **options)

        dumps.__module__, dumps.__qualname__ = "marshal", "dumps"
        marshal.dumps = dumps

    def follow(self, name: str, module: ModuleType) -> None:
        try:
            self.followers[name](module)
        except Exception as error:
            self.outbox.lose(f"its adapter does not fit this version of {name}: {error!r}")

    def prepare(self, path: object) -> CodeType | None:
        """Gives nothing for a file that cannot have probes. Its own loader reports any error."""
        if type(path) is not str or self.is_library(path) or get_ident() in self.busy:
            return None
        self.busy.add(get_ident())
        try:
            file = os.path.realpath(path)
            is_wanted = file.startswith(self.root) and file.endswith(".py")
            compiled = is_wanted and not self.is_library(file) and self.compile(path, file)
            return self.register(file, *compiled) if compiled else None
        except Exception:
            return None
        finally:
            self.busy.discard(get_ident())

    def compile(self, path: str, file: str) -> Any:
        cache = self.cache = self.cache or Cache(self.outbox.relay)
        source = read(path)
        name = cache.name((path, file), source)
        compiled = cache.get(name)
        if compiled is None:
            from _pawmark.service.weaving import compile_probed

            compiled = compile_probed(self.outbox.relay, path, file, source, name[:TAG_DIGITS])
            cache.put(name, compiled)
        return compiled

    def register(
        self,
        file: str,
        code: CodeType,
        sites: dict[str, str],
        keeps: list[tuple[str, str]],
        imports: dict[str, dict[str, list[str]]],
    ) -> CodeType:
        tracker = self.tracker
        self.outbox.sites.update(sites)
        tracker.imports.update(imports)
        for name, keeper in keeps:
            tracker.keepers.setdefault(name, set()).add(keeper)
        # A file that is loaded again may have another digest.
        self.ids.pop(("load", file), None)
        self.report("load", file)
        code = self.probed[code.co_filename] = armed(code, tracker.state)
        return code

    def runs(self, code: CodeType) -> None:
        """Code that came by another way has no probes."""
        path = code.co_filename
        if path.startswith("<") or self.probed.get(path) is code or self.is_library(path):
            return
        if os.path.isfile(path):
            self.report("whole", os.path.abspath(path))

    def code_travels(self) -> None:
        """Code that is pickled runs where no probe is heard."""
        for path in list(self.probed):
            self.report("whole", os.path.abspath(path))
