"""Marks where each test and each shared fixture begins and ends."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from os import getpid
from typing import Any

import pytest

from _pawmark.collection import Collection


class Recorder:
    def __init__(self, collection: Collection, on_spoil: Callable[[pytest.Item], None]) -> None:
        self.collection, self.channel, self.on_spoil = collection, collection.channel, on_spoil
        # By fixture definition: the scope of its present value.
        self.fixtures: dict[object, str] = {}
        # By fixture scope: the tests that used it.
        self.users: dict[str, list[str]] = {}
        self.torn_down: list[str] = []
        # Pytest repeats the error or the skip of these, and does not list them as used.
        self.aborted: list[str] = []
        # By running test: the phase and the outcome of each report so far.
        self.reports: dict[str, set[tuple[str, str]]] = {}

    def take_over(self) -> None:
        """For a forked child that runs one whole test."""
        self.channel.is_fork = False
        self.collection.imports.loading.probes.take_over()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        channel, name = self.channel, item.nodeid
        reports = self.reports[name] = set()
        self.torn_down = []
        # Pytest looks at the source to find the test's line and its hooks. That is no input.
        with suppress(Exception):
            _ = item.location, item.ihook
        channel.enter(f"test:{name}")
        if file := item.getparent(pytest.File):
            channel.note("uses", self.collection.scope_with_conftests(file.path))
            self.collection.imports.loading.collected(item, str(file.path))
        result: Any = yield
        self.reports.pop(name, None)
        outcomes = {outcome for _, outcome in reports}
        if "skipped" in outcomes:
            # Conftests skip slow tests unless a filter asks for them.
            channel.note("setting", "pytest's filters")
            for scope in self.aborted:
                channel.note("uses", scope)
        verdict: tuple[str, ...] = ()
        if outcomes - {"passed", "skipped"}:
            verdict = ("failed", name)
            if self.collection.imports.loading.probes.may_have_spoiled():
                self.on_spoil(item)
        elif ("teardown", "passed") in reports and result.excinfo is None:
            verdict = ("passed", name)
        channel.leave(f"test:{name}", *verdict)
        if ("teardown", "failed") in reports:
            # A shared fixture fails in whichever test comes last, which may not even use it.
            for user in {user for scope in self.torn_down for user in self.users[scope]}:
                channel.send("doubt", user)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Plugins report subtests under other names.
        own = self.reports.get(report.nodeid)
        for reports in [own] if own is not None else self.reports.values():
            reports.add((report.when or "", report.outcome))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        for definition in getattr(getattr(item, "_request", None), "_fixture_defs", {}).values():
            if scope := self.fixtures.get(definition):
                self.channel.note("uses", scope)
                self.users[scope].append(item.nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        if fixturedef.scope == "function":
            yield
            return
        serial = f"{getpid()} {len(self.users)}"
        scope = self.fixtures[fixturedef] = f"fixture:{fixturedef.argname}\t{serial}"
        self.users[scope] = []

        def begin_teardown() -> None:
            self.torn_down.append(scope)
            self.channel.enter(scope)

        # Finalizers run in reverse, so these two enclose the fixture's own.
        fixturedef.addfinalizer(lambda: self.channel.leave(scope))
        with self.channel.within(scope):
            result: Any = yield
        fixturedef.addfinalizer(begin_teardown)
        if result.excinfo:
            self.aborted.append(scope)
