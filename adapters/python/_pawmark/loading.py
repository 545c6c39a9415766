"""Loads the project's own modules with probes."""

from __future__ import annotations

import functools
import marshal
import sys
from _io import FileIO
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

import pytest
from _pytest.assertion import rewrite

from _pawmark.channel import Channel
from _pawmark.compiler import PLAIN, Compiled, Compiler, Rewriter
from _pawmark.custody import NOBODY, Custody
from _pawmark.modules import BOOTSTRAP, armed, attribute, file_of, hidden, is_own, without_probes
from _pawmark.probes import Probes
from _pawmark.values import hides_calls, is_class_of, is_watched

# Pytest imports test files and plugins by name, and then looks only for tests, fixtures and hooks.
COLLECTORS = ("_pytest.config", "_pytest.pathlib")
IMPORT_SYSTEM = ("importlib", "_frozen_importlib", "_pawmark")


def is_pytests(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("_pytest.")


class Loading:
    def __init__(self, channel: Channel, root: str, folder: str) -> None:
        self.channel, self.root = channel, root.rstrip("/") + "/"
        self.probes, self.compiler = Probes(channel), Compiler(channel, folder)
        self.custody = Custody(self.probes)
        self.scopes_by_file: dict[str, str] = {}
        # The names of the probed modules, by file, and the top packages among them.
        self.modules: dict[str, str] = {}
        self.packages: set[str] = set()
        # Code from these is already running without probes.
        self.early = {file_of(module) for module in list(sys.modules.values())}
        # By module name: the scope of an import that has yet to run its code.
        self.expected: dict[str, str] = {}

    def install(self) -> None:
        self.custody.install()
        self.wrap_source_loader()
        self.wrap_rewriter()
        self.wrap_marshal()
        self.wrap_test_modules()

    def is_wanted(self, path: object) -> bool:
        return (
            type(path) is str
            and path.startswith(self.root)
            and is_own(path)
            and path not in self.early
        )

    def wrap_source_loader(self) -> None:
        loader: Any = SourceFileLoader
        exec_plain, get_plain, loading, run = (
            loader.exec_module,
            loader.get_code,
            self,
            self.runner(),
        )

        @hidden
        def exec_module(self: Any, module: ModuleType) -> None:
            compiled = loading.prepare(self.path, PLAIN) if type(self) is loader else None
            if compiled:
                run(compiled, self.path, module)
            else:
                exec_plain(self, module)

        @hidden
        def get_code(self: Any, name: str) -> Any:
            # This code has no probes, so its file counts as a whole even if it has them elsewhere.
            if loading.is_wanted(self.path):
                with suppress(OSError):
                    FileIO(self.path).close()
            return get_plain(self, name)

        loader.exec_module, loader.get_code = exec_module, get_code

    def wrap_rewriter(self) -> None:
        hook: Any = rewrite.AssertionRewritingHook
        exec_plain, loading, run = hook.exec_module, self, self.runner()

        @hidden
        def exec_module(self: Any, module: Any) -> None:
            path, config = module.__spec__.origin, self.config
            name = f"{pytest.__version__} {config.getini('enable_assertion_pass_hook')}"
            rewriter = Rewriter(name, functools.partial(rewrite.rewrite_asserts, config=config))
            if compiled := loading.prepare(path, rewriter):
                self._rewritten_names[module.__name__] = Path(path)
                run(compiled, path, module)
            else:
                exec_plain(self, module)

        hook.exec_module = exec_module

    def wrap_marshal(self) -> None:
        """Probes would not survive it. Reading the file makes the whole of it an input."""
        original = marshal.dumps

        @functools.wraps(original)
        def dumps(value: Any, *arguments: Any, **options: Any) -> bytes:
            if type(value) is CodeType and value.co_filename in self.modules:
                with suppress(OSError, SyntaxError):
                    value = value if value.co_name == "<module>" else without_probes(value)
            return original(value, *arguments, **options)

        marshal.dumps = dumps

    def wrap_test_modules(self) -> None:
        """Pytest hands a test's module to fixtures and hooks, as in `request.module`."""

        def handing(get: Callable[[Any], Any]) -> Callable[[Any], Any]:
            @hidden
            def hand(node: Any) -> Any:
                module, caller = get(node), sys._getframe(1)
                if caller.f_code.co_name == "module" and is_pytests(caller):
                    caller = caller.f_back or caller
                if not is_pytests(caller):
                    self.reached(str(attribute(module, "__name__")), (), caller)
                return module

            return hand

        collector: Any = pytest.Module
        generator: Any = pytest.Metafunc
        collector.obj = collector.obj.getter(handing(collector.obj.fget))
        generator.module = property(
            handing(lambda it: vars(it)["module"]), lambda it, value: vars(it).update(module=value)
        )

    def prepare(self, path: str, rewriter: Rewriter) -> Compiled | None:
        if not self.is_wanted(path):
            return None
        with self.channel.within("aside"):
            return self.compiler.probed(path, rewriter)

    def runner(self) -> Any:
        @hidden
        def run(compiled: Compiled, path: str, module: ModuleType) -> None:
            namespace = object.__getattribute__(module, "__dict__")
            name, code, has_failed = (
                namespace.get("__name__", ""),
                armed(compiled.code, self.probes.state),
                True,
            )
            own_scope = self.begin(compiled, path, namespace)
            try:
                BOOTSTRAP._call_with_frames_removed(exec, code, namespace)
                has_failed = False
            finally:
                if has_failed or own_scope:
                    self.channel.note("sees", NOBODY, name, "*")
                if not has_failed:
                    self.end(compiled.tag, name, namespace)
                if own_scope:
                    self.channel.leave(own_scope)

        return run

    def begin(self, compiled: Compiled, path: str, namespace: dict[str, Any]) -> str:
        """Returns a scope that it entered, for a module that was loaded by hand or once again."""
        name, channel = str(namespace.get("__name__", "")), self.channel
        is_import = channel.scope in (self.expected.pop(name, None), self.scopes_by_file.get(path))
        own_scope = "" if is_import else f"module:{name}\t{compiled.tag}"
        if own_scope:
            channel.note("loads", own_scope)
            channel.enter(own_scope)
        channel.send("probed", compiled.tag, path, name, str(namespace.get("__package__") or ""))
        self.probes.files[compiled.tag], self.modules[path] = path, name
        self.packages.add(name.partition(".")[0])
        self.custody.namespaces[self.probes.state.address(namespace)] = namespace
        for keeper in compiled.keepers:
            self.probes.add_keeper(keeper)
        self.probes.spoilers.update(compiled.spoilers)
        return own_scope

    def end(self, tag: str, name: str, namespace: dict[str, Any]) -> None:
        values = [(str(key), value) for key, value in list(namespace.items())]
        self.channel.note("loaded", tag, *(key for key, it in values if hides_calls(it, name)))
        if watched := [key for key, it in values if is_class_of(it, name) and is_watched(it)]:
            self.channel.note("sees", NOBODY, name, *(f"{it}.__dict__" for it in watched))

    def is_statement(self, frame: FrameType) -> bool:
        """Whether a frame runs probed code, whose source shows what it takes from an import."""
        return self.custody.is_probed(frame.f_globals) and frame.f_code.co_filename in self.modules

    def reached(self, module: str, names: Iterable[str], frame: FrameType | None) -> None:
        """Reports names that code gets at by other means than probed source. None means all."""
        if module.partition(".")[0] not in self.packages:
            return
        while frame and str(frame.f_globals.get("__name__")).startswith(IMPORT_SYSTEM):
            if frame.f_code.co_name == "_find_and_load_unlocked":
                # A package that is loaded on the way to one of its modules.
                return
            frame = frame.f_back
        if frame and frame.f_globals.get("__name__") in COLLECTORS:
            return
        message = "sees", self.custody.holder(frame), module, *(names or [""])
        if self.channel.is_news(message):
            self.channel.note(*message)

    def collected(self, item: pytest.Item, path: str) -> None:
        """A test rests on the top-level name that pytest found it under, run or not."""
        if path in self.modules:
            top: Any = item
            while top.parent and not isinstance(top.parent, pytest.File):
                top = top.parent
            is_named = isinstance(top, (pytest.Class, pytest.Function))
            name = getattr(top, "originalname", top.name) if is_named else ""
            self.channel.note("sees", NOBODY, self.modules[path], name)

    def all_compile(self, paths: Iterable[str]) -> bool:
        return all(path in self.modules or self.compiler.compiles(path) for path in paths)
