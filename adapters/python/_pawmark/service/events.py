"""Learns from audit events which files the service opens, and when it serves or calls out."""

from __future__ import annotations

import atexit
import os
import sys
from _socket import SOCK_STREAM
from _weakrefset import WeakSet
from types import CodeType, FrameType

from _pawmark.modules import hidden
from _pawmark.service import KIT, script
from _pawmark.service.loading import Loading
from _pawmark.service.scopes import CALL, NO_KEEPING, Tracker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_PATHS = 20_000
CALLS = "http.client.send", "os.posix_spawn", "os.system", "socket.sendto", "subprocess.Popen"
ADAPTER = "_pawmark.service.", "_pawmark.stored"
IMPORT_SYSTEM = "importlib._bootstrap", "_frozen_importlib", "zipimport"
# These read source only in order to show it.
LINE_READERS = "linecache", "tokenize"
REPORTERS = "traceback", "warnings", "_py_warnings"


def module_of(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__")) if frame else ""


def calls_out(tracker: Tracker) -> None:
    if CALL in tracker.scope().seen:
        return
    frame: FrameType | None = sys._getframe(1)
    while frame and not module_of(frame).startswith("opentelemetry.exporter."):
        frame = frame.f_back
    if not frame:
        tracker.hit(CALL)


class Events:
    def __init__(self, tracker: Tracker, loading: Loading) -> None:
        self.tracker, self.loading = tracker, loading
        self.paths: dict[str, set[str]] = {"read": set(), "write": set()}
        self.outbound: WeakSet[Any] = WeakSet()
        self.watched: set[type] = set()

    def install(self) -> None:
        handlers: dict[str, Callable[..., None]] = {
            **dict.fromkeys(CALLS, lambda *_: calls_out(self.tracker)),
            "open": self.opens,
            "sqlite3.connect": lambda caller, path: self.opens(caller, path, None, os.O_RDWR),
            "exec": self.runs,
            "import": self.imports,
            "os.exec": self.is_replaced,
            "socket.__new__": self.makes_socket,
            "socket.bind": self.binds,
            "socket.connect": self.connects,
        }
        watched, loading = {*handlers, "cpython.run_file"}, self.loading

        @hidden
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event not in watched:
                return
            if event in handlers:
                try:
                    caller = sys._getframe().f_back
                    if not module_of(caller).startswith(ADAPTER):
                        handlers[event](caller, *arguments)
                except RecursionError:
                    return
                except Exception as error:
                    loading.outbox.lose(f"its adapter failed at the event {event}: {error!r}")
            # With `-i`, Python would show how the hook ends.
            elif not sys.flags.inspect and (code := loading.prepare(arguments[0])):
                script.run(arguments[0], code)

        # Otherwise debuggers and profilers would see nothing of the script.
        vars(hook)["__cantrace__"] = True
        sys.addaudithook(hook)
        atexit.register(watched.clear)

    def is_replaced(self, *_: object) -> None:
        """Launchers such as `opentelemetry-instrument` put their own start-up before the kit's."""
        folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        earlier = folders[: folders.index(KIT)] if KIT in folders else []
        if any(os.path.exists(os.path.join(it, "sitecustomize.py")) for it in earlier):
            folders.remove(KIT)
            os.environ["PYTHONPATH"] = os.pathsep.join([KIT, *folders])
        self.tracker.outbox.say_bye()

    def opens(self, caller: FrameType | None, file: Any, _: object, flags: int) -> None:
        if not isinstance(file, (str, bytes, os.PathLike)) or flags & os.O_DIRECTORY:
            return
        path = os.fsdecode(file)
        # The compiler opens names such as `<string>` in order to show an error.
        is_made_up = path in ("", ":memory:") or (path[0], path[-1]) == ("<", ">")
        if is_made_up or self.loading.is_library(path) or self.is_for_code(caller, path):
            return
        try:
            path = path if path.startswith("/") else f"{os.getcwd()}/{path}"
        except OSError:
            return
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.report("write", path)
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self.report("read", path)

    def is_for_code(self, caller: FrameType | None, path: str) -> bool:
        if module_of(caller).startswith(IMPORT_SYSTEM):
            # A loader also reads resources for `pkgutil`.
            return path.endswith((".py", ".pyc")) or "/__pycache__/" in path
        while caller and module_of(caller) in LINE_READERS:
            caller = caller.f_back
        return not caller or module_of(caller) in REPORTERS

    def report(self, kind: str, path: str) -> None:
        paths = self.paths[kind]
        if len(paths) < MAX_PATHS or path in paths:
            paths.add(path)
            self.loading.report(kind, path)
        elif kind == "read" and (path.startswith(self.loading.root) or path[:5] != "/tmp/"):
            self.loading.outbox.lose(f"it read more than {MAX_PATHS} files")

    def runs(self, _: object, code: object) -> None:
        if type(code) is CodeType:
            self.loading.runs(code)

    def imports(self, caller: object, name: str, native_file: str | None, *_: object) -> None:
        if native_file and not self.loading.is_library(native_file):
            self.loading.report("whole", os.path.abspath(native_file))

    def makes_socket(self, caller: FrameType | None, *_: object) -> None:
        """A request is no part of the keeper or the import that runs its server."""
        while caller and caller.f_code.co_name == "__init__":
            caller = caller.f_back
        is_accepted = caller and caller.f_code.co_name == "accept"
        if is_accepted and module_of(caller).startswith(("socket", "gevent.")):
            self.tracker.is_serving = True
            self.tracker.keep(NO_KEEPING)

    def binds(self, _: object, socket: Any, address: Any) -> None:
        """For a server whose native code accepts."""
        if socket.type == SOCK_STREAM and type(address) is tuple and address[1:2] != (0,):
            self.tracker.keep(NO_KEEPING)

    def connects(self, _: object, socket: Any, address: object) -> None:
        """No event shows a later use of the connection."""
        calls_out(self.tracker)
        if type(socket).__weakrefoffset__:
            self.outbound.add(socket)
            self.watch(type(socket), ("send", "sendall", "sendmsg"), self.outbound.__contains__)
        if secure := getattr(sys.modules.get("ssl"), "SSLSocket", None):
            self.watch(secure, ("send",), lambda it: not it.server_side)

    def watch(self, kind: type, names: tuple[str, ...], is_outbound: Callable[[Any], bool]) -> None:
        tracker = self.tracker

        def watching(send: Callable[..., Any]) -> Callable[..., Any]:
            def watched(socket: Any, /, *arguments: Any, **options: Any) -> Any:
                if is_outbound(socket):
                    calls_out(tracker)
                return send(socket, *arguments, **options)

            return watched

        if kind not in self.watched:
            self.watched.add(kind)
            for name in names:
                setattr(kind, name, watching(getattr(kind, name)))
