"""Gives each module a scope, and links it to the modules that it imports.

Python runs a module once, so a second importer causes no syscall. Only these hooks see it.
"""

from __future__ import annotations

import builtins
import functools
import importlib.util
import linecache
import os
import re
import sys
from collections.abc import Callable, Iterable
from importlib import machinery
from types import FrameType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

from _pawmark.channel import Channel

Function = TypeVar("Function", bound=Callable[..., Any])

BOOTSTRAP: Any = sys.modules["_frozen_importlib"]
ENDINGS = "/".join(["", *machinery.all_suffixes()])
EXTENSIONS = tuple(machinery.EXTENSION_SUFFIXES)
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

# Standard modules that keep the files which they read for a caller.
STANDARD_HOLDERS = {"gettext", "linecache", "locale", "mimetypes", "zoneinfo"}
RUNNER_PACKAGES = {"__main__", "_pawmark", "_pytest", "pluggy", "py", "pytest", "sitecustomize"}


def hidden(function: Function) -> Function:
    """Passes a function off as part of the import system, which warnings and tracebacks skip."""
    code = function.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    names = {**function.__globals__, "__name__": BOOTSTRAP.__name__, "__tracebackhide__": True}
    disguised = FunctionType(code, names, None, function.__defaults__, function.__closure__)
    return cast("Function", disguised)


def attribute(module: object, name: str) -> Any:
    """Reads a module's variable without waking a lazy module."""
    try:
        return object.__getattribute__(module, "__dict__").get(name)
    except (AttributeError, TypeError):
        return None


def file_of(module: object) -> str:
    file = attribute(module, "__file__")
    return file if isinstance(file, str) else ""


def is_installed(file: str) -> bool:
    return "/site-packages/" in file or "/dist-packages/" in file


def is_standard(file: str) -> bool:
    return file.startswith(STANDARD_LIBRARY) and not is_installed(file)


def is_own(file: str) -> bool:
    return file.endswith(".py") and not is_installed(file) and not is_standard(file)


def is_bare_package(module: object) -> bool:
    """Whether it only groups other modules, as an empty `__init__.py` does."""
    if type(module) is not type(sys) or "__path__" not in vars(module):
        return False
    return all(name.startswith("__") for name in list(vars(module)))


class Imports:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        # By module name. Modules that are part of the runner's start-up have "".
        self.scopes: dict[str, str] = {}
        self.scopes_by_file: dict[str, str] = {}
        self.links: set[tuple[str, str]] = set()
        # By importing file: the packages that it has a name for.
        self.packages: dict[str, set[str]] = {}

    def install(self, sought: Iterable[str], searched: Iterable[str]) -> None:
        self.explain_start_up(sought, searched)
        for name, module in list(sys.modules.items()):
            self.scopes[name] = ""
            if self.may_hold(name, file_of(module)):
                self.scopes[name] = f"module:{name}"
                self.channel.note("holds", self.scopes[name])
            self.describe_native(name, file_of(module))
            self.adapt(name, module)
        self.wrap_statements()
        self.wrap_loading()
        self.wrap_finder()
        self.wrap_queries()

    def explain_start_up(self, sought: Iterable[str], searched: Iterable[str]) -> None:
        """Python listed the folders on its path, but only to look for these names."""
        stems = "/".join(sorted(name for name in {*sought, *sys.modules} if "." not in name))
        for entry in {*searched, *map(str, sys.path)}:
            folder = self.channel.absolute(entry)
            self.channel.note("explained", folder)
            self.channel.note("names", folder, stems, ENDINGS)
            self.channel.note("names", folder, "*", ".pth")

    def wrap_statements(self) -> None:
        original, is_news = builtins.__import__, self.channel.is_news

        @hidden
        def __import__(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> Any:
            try:
                return original(name, globals, locals, fromlist, level)
            finally:
                names = tuple(fromlist) if isinstance(fromlist, (tuple, list)) else ()
                try:
                    if is_news((name, names, level, id(globals))):
                        self.imported(name, globals if type(globals) is dict else {}, names, level)
                except (TypeError, ImportError, AttributeError):
                    # The import has raised its own error for these arguments.
                    pass

        # Pickle finds a function by these.
        __import__.__module__, __import__.__qualname__ = "builtins", "__import__"
        builtins.__import__ = __import__

    def imported(self, name: str, caller: dict[str, Any], names: Iterable[str], level: int) -> None:
        if level:
            package = caller.get("__package__") or caller.get("__name__", "")
            name = BOOTSTRAP._resolve_name(name, package, level)
        if "*" in names:
            names = attribute(sys.modules.get(name), "__all__") or ()
        targets = [name, *(f"{name}.{part}" for part in names)]
        file = caller.get("__file__") or ""
        importer = self.scopes_by_file.get(file) or self.scopes.get(caller.get("__name__", ""))
        for scope in filter(None, map(self.scopes.get, targets)):
            if importer:
                self.link(importer, scope)
            if not importer:
                self.loaded_by_name(scope)
            elif importer != self.channel.scope:
                self.channel.note("uses", scope)
        if importer and is_own(file):
            bound = targets[1:] or [name.partition(".")[0]]
            self.packages.setdefault(file, set()).update(filter(self.is_package, bound))

    def loaded_by_name(self, scope: str) -> None:
        """Any caller on the stack may keep the result. In a test, later tests inherit it anyway."""
        if self.channel.is_news(scope):
            self.channel.note("loads", scope)
        if not self.channel.scope.startswith("module:"):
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

        BOOTSTRAP._find_and_load = _find_and_load

    def begin(self, name: str) -> str:
        self.adopt_strays("")
        parent, _, last = name.rpartition(".")
        # Several files are called `conftest`, and each already has a scope of its own.
        is_conftest = last == "conftest" and self.channel.scope.endswith("/conftest.py")
        scope = self.scopes[name] = self.channel.scope if is_conftest else f"module:{name}"
        self.channel.note("uses", scope)
        self.channel.enter(scope)
        if self.scopes.get(parent):
            self.link(scope, self.scopes[parent])
        return scope

    def end(self, name: str, scope: str) -> None:
        module = sys.modules.get(name)
        self.describe(name, module, scope)
        self.adapt(name, module)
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
        """Native code passes both hooks when it imports a loaded module, but keeps names from it."""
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

    def wrap_queries(self) -> None:
        original = importlib.util.find_spec

        @functools.wraps(original)
        def find_spec(name: str, package: str | None = None) -> Any:
            spec = original(name, package)
            # For a loaded module it asks the disk nothing.
            if spec and self.scopes.get(spec.name):
                self.loaded_by_name(self.scopes[spec.name])
            return spec

        importlib.util.find_spec = find_spec
        # Doctests and debuggers have it check the date of every source that it ever read.
        linecache.checkcache = self.set_aside(linecache.checkcache)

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

    def link_mentions(self) -> None:
        """After `import shop`, a file can use `shop.tax` if any other has imported that."""
        children: dict[str, list[tuple[str, str]]] = {}
        for name in [name for name, scope in list(self.scopes.items()) if scope]:
            parent, _, last = name.rpartition(".")
            children.setdefault(parent, []).append((name, last))
        for file, scope in list(self.scopes_by_file.items()):
            if not is_own(file):
                continue
            try:
                with open(file, encoding="utf-8", errors="replace") as source:
                    text = source.read()
            except OSError:
                continue
            words = set(re.findall(r"[.'\"](\w+)", text))
            # `mock.patch("shop.tax.RATE")` may import `shop` alone, and follow attributes from there.
            quoted = re.findall(r"['\"](\w+)[.'\"]", text)
            pending = list(children.keys() & {*self.packages.get(file, ()), *quoted})
            while pending:
                for name, last in children.get(pending.pop(), ()):
                    if last in words:
                        self.link(scope, self.scopes[name])
                        pending.append(name)
