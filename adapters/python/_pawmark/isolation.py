"""Runs each test in a process forked after collection, so that none can serve another."""

from __future__ import annotations

import os
import pickle
import sys
import warnings
from contextlib import suppress
from typing import IO, Any

import pytest

from _pawmark.recorder import Recorder

# A child calls none of these, and its parent calls them all in its place.
FORWARDED = {
    "pytest_runtest_logstart",
    "pytest_runtest_logreport",
    "pytest_runtest_logfinish",
    "pytest_warning_recorded",
}


class Isolation:
    def __init__(self, config: pytest.Config, recorder: Recorder) -> None:
        self.config, self.recorder = config, recorder
        self.manager: Any = config.pluginmanager
        self.call_hook = self.manager._inner_hookexec
        self.pipe: IO[bytes] | None = None

    def install(self) -> None:
        self.recorder.channel.send("isolated")
        # The parent calls no test, so the other plugins' wrappers must run in the child alone.
        self.manager._inner_hookexec = self.in_parent

    def in_parent(self, name: str, methods: Any, arguments: dict[str, Any], first: bool) -> Any:
        if name != "pytest_runtest_protocol":
            return self.call_hook(name, methods, arguments, first)
        item = arguments["item"]
        self.share_temporary_folder(item)
        flush()
        reading, writing = os.pipe()
        with warnings.catch_warnings():
            # Python warns of forking beside threads, such as those of an xdist worker.
            warnings.simplefilter("ignore")
            child = os.fork()
        if not child:
            os.close(reading)
            self.run_in_child(item, methods, writing)
        os.close(writing)
        try:
            with open(reading, "rb") as pipe:
                has_finished = self.relay(item, pipe)
        finally:
            status = os.waitpid(child, 0)[1]
        if not has_finished:
            self.report_crash(item, os.waitstatus_to_exitcode(status))
        return True

    def share_temporary_folder(self, item: pytest.Item) -> None:
        """Otherwise each child would make a numbered folder of its own, and never unlock it."""
        if "tmp_path_factory" in getattr(item, "fixturenames", ()):
            with suppress(Exception):
                vars(self.config)["_tmp_path_factory"].getbasetemp()

    def run_in_child(self, item: pytest.Item, methods: Any, descriptor: int) -> None:
        try:
            self.pipe = open(descriptor, "wb")  # noqa: SIM115
            self.manager._inner_hookexec = self.in_child
            self.recorder.take_over()
            try:
                arguments = {"item": item, "nextitem": None}
                self.call_hook("pytest_runtest_protocol", methods, arguments, True)
                self.tell("finished", {})
            except pytest.exit.Exception as stop:
                self.tell("exit", {"reason": stop.msg, "returncode": stop.returncode})
            except KeyboardInterrupt:
                self.tell("interrupt", {})
            flush()
        finally:
            os._exit(0)

    def in_child(self, name: str, methods: Any, arguments: dict[str, Any], first: bool) -> Any:
        if name not in FORWARDED:
            return self.call_hook(name, methods, arguments, first)
        if report := arguments.get("report"):
            self.recorder.pytest_runtest_logreport(report)
            data = self.config.hook.pytest_report_to_serializable(config=self.config, report=report)
            arguments = {"report": {key: portable(it) for key, it in data.items()}}
        elif warning := arguments.get("warning_message"):
            category = warning.category if is_portable(warning.category) else Warning
            parts = str(warning.message), category, warning.filename, warning.lineno
            arguments = {**arguments, "warning_message": warnings.WarningMessage(*parts)}
        self.tell(name, arguments)
        return []

    def tell(self, name: str, arguments: dict[str, Any]) -> None:
        assert self.pipe
        pickle.dump((name, arguments), self.pipe)
        self.pipe.flush()

    def relay(self, item: pytest.Item, pipe: IO[bytes]) -> bool:
        """Returns whether the child ran the test to its end."""
        while True:
            try:
                name, arguments = pickle.load(pipe)
            except (EOFError, pickle.UnpicklingError):
                return False
            if name == "finished":
                return True
            if name == "exit":
                pytest.exit(**arguments)
            if name == "interrupt":
                raise KeyboardInterrupt
            if data := arguments.get("report"):
                restore = self.config.hook.pytest_report_from_serializable
                arguments = {"report": restore(config=self.config, data=data)}
            hook = getattr(item.ihook, name)
            if hook.is_historic():
                hook.call_historic(kwargs=arguments)
            else:
                hook(**arguments)

    def report_crash(self, item: pytest.Item, code: int) -> None:
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        text = f"the isolated process of this test {how} before the test ended"
        report = pytest.TestReport(item.nodeid, item.location, {}, "failed", text, "call")
        item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(Exception):
            stream.flush()  # type: ignore[union-attr]


def is_portable(value: object) -> bool:
    try:
        pickle.dumps(value)
    except Exception:
        return False
    return True


def portable(value: Any) -> Any:
    """Tests put anything in a report's properties."""
    if is_portable(value):
        return value
    return type(value)(map(portable, value)) if type(value) in (list, tuple) else str(value)
