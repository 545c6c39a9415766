"""Gives each module a scope, and links it to the modules that it imports.

Python runs a module once, so a second importer causes no syscall. Only these hooks see it.
"""

from __future__ import annotations

import builtins
import functools
import importlib.util
import re
import sys
from collections.abc import Iterable
from types import FrameType, FunctionType, ModuleType
from typing import Any

from _pawmark.channel import Channel
from _pawmark.loading import Loading
from _pawmark.modules import (
    BOOTSTRAP,
    EXTENSIONS,
    attribute,
    file_of,
    hidden,
    is_bare_package,
    is_own,
    is_standard,
)
from _pawmark.raising import FRAMES, without_frame
from _pawmark.searches import Searches

# Standard modules that keep the files which they read for a caller.
STANDARD_HOLDERS = {"gettext", "linecache", "locale", "mimetypes", "zoneinfo"}
RUNNER_PACKAGES = {"__main__", "_pawmark", "_pytest", "pluggy", "py", "pytest", "sitecustomize"}


class Imports:
    def __init__(self, channel: Channel, loading: Loading) -> None:
        self.channel, self.searches, self.loading = channel, Searches(channel), loading
        # By module name. Modules that are part of the runner's start-up have "".
        self.scopes: dict[str, str] = {}
        self.scopes_by_file = loading.scopes_by_file
        self.links: set[tuple[str, str]] = set()
        # By importing file: the packages that it has a name for.
        self.packages: dict[str, set[str]] = {}

    def install(self, sought: Iterable[str], searched: Iterable[str]) -> None:
        self.searches.install(sought, searched)
        for name, module in list(sys.modules.items()):
            self.scopes[name] = ""
            if self.may_hold(name, file_of(module)):
                self.scopes[name] = f"module:{name}"
                self.channel.note("holds", self.scopes[name])
            self.describe_native(name, file_of(module))
            self.searches.adapt(name, module)
        self.wrap_statements()
        self.wrap_loading()
        self.wrap_find_spec()

    def wrap_statements(self) -> None:
        original, is_news = builtins.__import__, self.channel.is_news
        state, probed = self.loading.probes.state, self.loading.custody.namespaces
        address = state.address

        @hidden
        def __import__(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> Any:
            try:
                return original(name, globals, locals, fromlist, level)
            except BaseException as error:
                # Callers tell a missing module from a broken one by the length of the traceback.
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                raise
            finally:
                names = tuple(fromlist) if isinstance(fromlist, (tuple, list)) else ()
                try:
                    caller = globals if type(globals) is dict else {}
                    importer = address(caller) in probed, caller.get("__name__")
                    if is_news((name, names, level, importer, address(state.stack[0]))):
                        self.imported(name, caller, names, level, type(fromlist) is list)
                except (TypeError, ImportError, AttributeError):
                    self.channel.note("pin", "it made an import that could not be followed")

        # Pickle finds a function by these.
        __import__.__module__, __import__.__qualname__ = "builtins", "__import__"
        builtins.__import__ = without_frame(__import__)

    def imported(
        self, name: str, caller: dict[str, Any], names: Iterable[str], level: int, is_native: bool
    ) -> None:
        """Native code, such as pickle's, imports in the name of the Python code that called it."""
        if level:
            package = caller.get("__package__") or caller.get("__name__", "")
            name = BOOTSTRAP._resolve_name(name, package, level)
        frame = sys._getframe(FRAMES).f_back
        is_shown = bool(caller and frame and not is_native and self.loading.is_statement(frame))
        if not is_shown:
            self.loading.reached(
                name if names or is_native else name.partition(".")[0], names, frame
            )
        # What a probed function imports counts for those who run that function.
        is_local = is_shown and bool(frame and frame.f_code.co_name != "<module>")
        if "*" in names:
            names = attribute(sys.modules.get(name), "__all__") or ()
        targets = [name, *(f"{name}.{part}" for part in names)] if self.is_package(name) else [name]
        file = caller.get("__file__") or ""
        importer = self.scopes_by_file.get(file) or self.scopes.get(caller.get("__name__", ""))
        for scope in filter(None, map(self.scopes.get, targets)):
            if importer and not is_local:
                self.link(importer, scope)
            if not importer:
                self.loaded_by_name(scope)
            elif is_local or importer != self.channel.scope:
                self.channel.note("uses", scope)
        if importer and is_own(file):
            bound = targets[1:] if names else [name.partition(".")[0]]
            self.packages.setdefault(file, set()).update(filter(self.is_package, bound))

    def loaded_by_name(self, scope: str) -> None:
        """Any caller on the stack may keep the result. If one can, later tests inherit it."""
        is_unkept = bool(self.loading.modules) and not self.loading.custody.holder(sys._getframe(1))
        if self.channel.is_news((scope, is_unkept)):
            self.channel.note("uses" if is_unkept else "loads", scope)
        if is_unkept or not self.channel.scope.startswith("module:"):
            return
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_globals.get("__name__") != "_pytest.pathlib":
            file = frame.f_globals.get("__file__")
            if isinstance(file, str) and file in self.scopes_by_file and not is_standard(file):
                self.link(self.scopes_by_file[file], scope)
            frame = None if frame.f_code.co_name == "<module>" else frame.f_back

    def is_package(self, name: str) -> bool:
        return attribute(sys.modules.get(name), "__path__") is not None

    def link(self, importer: str, scope: str) -> None:
        if (importer, scope) not in self.links:
            self.links.add((importer, scope))
            self.channel.note("link", importer, scope)

    def wrap_loading(self) -> None:
        original = BOOTSTRAP._find_and_load

        @hidden
        def _find_and_load(name: str, import_: object, *more: Any, **options: Any) -> Any:
            is_new = name not in sys.modules
            scope = self.begin(name) if is_new else self.scopes.get(name, "")
            try:
                return original(name, import_, *more, **options)
            finally:
                if is_new:
                    self.end(name, scope)
                if scope and import_ is BOOTSTRAP._gcd_import:
                    self.loaded_by_name(scope)
                    self.loading.reached(name, (), sys._getframe().f_back)

        BOOTSTRAP._find_and_load = _find_and_load

    def begin(self, name: str) -> str:
        self.adopt_strays("")
        parent, _, last = name.rpartition(".")
        # Several files are called `conftest`, and each already has a scope of its own.
        is_conftest = last == "conftest" and self.channel.scope.endswith("/conftest.py")
        scope = self.scopes[name] = self.channel.scope if is_conftest else f"module:{name}"
        self.loading.expected[name] = scope
        self.channel.note("uses", scope)
        self.channel.enter(scope)
        if self.scopes.get(parent):
            self.link(scope, self.scopes[parent])
        return scope

    def end(self, name: str, scope: str) -> None:
        module = sys.modules.get(name)
        self.loading.expected.pop(name, None)
        self.describe(name, module, scope)
        self.searches.adapt(name, module)
        self.adopt_strays(name)
        self.channel.leave(scope)

    def describe(self, name: str, module: object, scope: str) -> None:
        file = file_of(module)
        if file:
            self.scopes_by_file[file] = scope
            self.channel.note("code", self.channel.absolute(file))
        if self.may_hold(name, file) and not is_bare_package(module):
            self.channel.note("holds", scope)
        self.describe_native(name, file)
        if file.endswith(EXTENSIONS) and not is_standard(file):
            self.link_native_imports(module, scope)

    def link_native_imports(self, module: object, scope: str) -> None:
        """Native code imports a loaded module past both hooks, but keeps names from it."""
        values = list(vars(module).values()) if type(module) is ModuleType else []
        for value in values:
            origin = value.__module__ if type(value) in (type, FunctionType) else None
            origin = attribute(value, "__name__") if type(value) is ModuleType else origin
            if isinstance(origin, str) and self.scopes.get(origin):
                self.link(scope, self.scopes[origin])

    def describe_native(self, name: str, file: str) -> None:
        """Native code reads variables unseen."""
        if name == "_ctypes" or (file.endswith(EXTENSIONS) and not is_standard(file)):
            self.channel.note("environment")

    def may_hold(self, name: str, file: str) -> bool:
        if is_standard(file):
            return name in STANDARD_HOLDERS
        return bool(file) and name.partition(".")[0] not in RUNNER_PACKAGES

    def adopt_strays(self, finished: str) -> None:
        """Modules that were put in `sys.modules` by hand belong to the scope that did it."""
        scope = self.channel.scope if self.channel.scope.startswith("module:") else ""
        try:
            for name in reversed(sys.modules):
                if name not in self.scopes:
                    self.scopes[name] = scope
                elif name != finished:
                    return
        except RuntimeError:
            # Another thread is importing.
            for name in list(sys.modules):
                self.scopes.setdefault(name, scope)

    def wrap_find_spec(self) -> None:
        original = importlib.util.find_spec

        @functools.wraps(original)
        def find_spec(name: str, package: str | None = None) -> Any:
            spec = original(name, package)
            # For a loaded module it asks the disk nothing.
            if spec and self.scopes.get(spec.name):
                self.loaded_by_name(self.scopes[spec.name])
            return spec

        importlib.util.find_spec = find_spec

    def link_mentions(self) -> None:
        """After `import shop`, a file can use `shop.tax` if any other has imported that."""
        children: dict[str, list[tuple[str, str]]] = {}
        for name in [name for name, scope in list(self.scopes.items()) if scope]:
            parent, _, last = name.rpartition(".")
            children.setdefault(parent, []).append((name, last))
        for file, scope in list(self.scopes_by_file.items()):
            if not is_own(file) or file in self.loading.modules:
                continue
            try:
                with open(file, encoding="utf-8", errors="replace") as source:
                    text = source.read()
            except (FileNotFoundError, NotADirectoryError):
                # An absent conftest, a module that a test removed, or one inside an archive.
                continue
            except OSError:
                with self.channel.within(scope):
                    self.channel.note("pin", "the source of a module could not be read")
                continue
            words = set(re.findall(r"[.'\"](\w+)", text))
            # `mock.patch("shop.tax.RATE")` may import `shop` alone, and then follow attributes.
            quoted = re.findall(r"['\"](\w+)[.'\"]", text)
            pending = list(children.keys() & {*self.packages.get(file, ()), *quoted})
            while pending:
                for name, last in children.get(pending.pop(), ()):
                    if last in words:
                        self.link(scope, self.scopes[name])
                        pending.append(name)
