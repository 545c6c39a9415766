"""Joins a pytest session: asks which tests to run, and drops the others."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pytest

from _pawmark import launch, nests, variables
from _pawmark.channel import VERSION, Channel, as_text
from _pawmark.collection import Collection
from _pawmark.imports import Imports
from _pawmark.isolation import Isolation
from _pawmark.loading import Loading
from _pawmark.recorder import Recorder

if TYPE_CHECKING:
    from _pawmark.boot import Watcher

SUPPORTED = ("7", "8", "9")

# Pytest reads these to lay out its report.
TERMINAL = {b"TERM", b"COLUMNS", b"LINES"}

# With these options pytest collects tests only to print something about them.
LISTING = ("collectonly", "showfixtures", "show_fixtures_per_test")

# These options make the choice of tests depend on pytest's own cache.
REMEMBERING = ("lf", "stepwise", "stepwise_skip")

# Marks that make a test need others. All tests that have one run together.
ORDERING_MARKS = {"dependency", "depends", "incremental"}


def join(config: pytest.Config, watcher: Watcher) -> None:
    channel = Channel(watcher.injection.values[variables.SOCKET])
    watcher.injection.hide(os.environ)
    if pytest.__version__.partition(".")[0] not in SUPPORTED:
        version = pytest.__version__
        channel.send("notice", f"pytest {version} counts as one test; 7 to 9 are supported")
        return
    channel.send("hello", VERSION, channel.token, "pytest")
    values = watcher.injection.values
    loading = Loading(channel, values[variables.PROBES], values[variables.FOLDER])
    imports = Imports(channel, loading)
    with channel.within("runner"):
        if values[variables.PROBES]:
            loading.install()
        imports.install(watcher.sought, watcher.searched)
    collection = Collection(config, imports)
    config.pluginmanager.register(collection, "pawmark-collection")
    config.pluginmanager.register(Selector(collection, watcher), "pawmark")


class Selector:
    def __init__(self, collection: Collection, watcher: Watcher) -> None:
        self.collection, self.channel = collection, collection.channel
        self.injection, self.loading = watcher.injection, collection.imports.loading
        environment = launch.environment()
        # The question without its tests. Workers ask with their controller's.
        self.launch: dict[str, Any] = {
            "facts": launch.python_facts(environment),
            "variables": environment,
        }
        self.recorder: Recorder | None = None
        self.has_workers = False
        self.is_broken = False
        self.skipped: list[str] = []
        # All the tests, in order, while those that were dropped can be put back.
        self.found: list[pytest.Item] = []
        for name in [*watcher.environment.early, *map(os.fsencode, launch.steering(environment))]:
            self.variable_read(name)
        watcher.environment.report = self.variable_read
        watcher.environment.report_change = self.variable_set

    def variable_set(self) -> None:
        """A module that sets a variable while it loads does so for every test and its children."""
        if self.channel.scope.startswith("module:"):
            self.collection.imports.link("runner", self.channel.scope)

    def variable_read(self, name: bytes | None) -> None:
        if name == b"PYTEST_CURRENT_TEST" or not self.channel.is_news(("variable", name)):
            return
        if name is None:
            self.channel.note("environment")
        elif name not in TERMINAL or self.recorder or self.channel.scope.startswith("module:"):
            self.channel.note("variable", os.fsdecode(name))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_parse(self) -> Iterator[None]:
        # The search for configuration and plugins counts by its result.
        with self.channel.within("aside"):
            result: Any = yield
        if result.excinfo is None:
            with self.guarded():
                self.describe_launch(self.collection.config)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Other plugins can put anything in options and tests. That must not fail the run."""
        try:
            yield
        except Exception as error:
            self.is_broken = True
            self.channel.send("notice", f"pytest ran every test, as its adapter failed: {error!r}")

    def describe_launch(self, config: pytest.Config) -> None:
        self.launch["facts"].update(launch.pytest_facts(config))
        self.launch["settings"] = launch.settings(config)
        if basetemp := config.getoption("basetemp", None):
            self.channel.send("temporary", self.channel.absolute(str(basetemp)))
        if any(config.getoption(name, False) for name in REMEMBERING):
            self.pin("pytest chooses tests from its own cache")

    def pin(self, why: str) -> None:
        """Makes the command start next time too."""
        with self.channel.within("aside"):
            self.channel.send("pin", why)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Iterator[None]:
        only_lists = any(session.config.getoption(name, False) for name in LISTING)
        # After an error in collection pytest stops, unless it is told or is a worker.
        goes_on = session.config.getoption("continue_on_collection_errors", False)
        stops = session.testsfailed and not goes_on and not hasattr(session.config, "workerinput")
        if not (only_lists or stops or self.is_broken):
            with self.guarded():
                self.select(session.config, session.items)
        with self.channel.within("runner"):
            yield

    def select(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        own = {**self.launch, "all": launch.reason_to_run_all(config)}
        shared = getattr(config, "workerinput", {}).get("pawmark", own)
        plugins = {"pytest's plugins": launch.spell(self.collection.plugins)}
        ordered = [
            position
            for position, item in enumerate(items)
            if any(mark.name in ORDERING_MARKS for mark in item.iter_markers())
        ]
        self.loading.probes.report_the_rest()
        with self.channel.within("aside"):
            self.collection.imports.link_mentions()
            is_recording, skip, left_out, order, sources = self.channel.ask(
                {
                    **shared,
                    "facts": {**shared["facts"], **plugins},
                    "tests": [as_text(item.nodeid) for item in items],
                    "together": [ordered],
                    "nests": nests.of(items) if self.injection.values[variables.ORDER] else None,
                }
            )
            if not self.loading.all_compile(sources):
                skip, order = set(), []
        if is_recording and not self.recorder:
            # Registered last, so that its hooks enclose those of every other plugin.
            self.recorder = Recorder(self.collection, self.restore_after)
            config.pluginmanager.register(self.recorder, "pawmark-recorder")
            if self.injection.values[variables.ISOLATE]:
                Isolation(config, self.recorder).install()
        found = list(items)
        items[:] = [found[at] for at in order or range(len(found)) if at not in skip]
        if skip:
            dropped = [found[position] for position in sorted(skip)]
            if order:
                found = items + [found[position] for position in sorted(skip - left_out)]
            is_alone = hasattr(config, "workerinput") or self.injection.values[variables.ISOLATE]
            self.found = [] if is_alone else found
            self.skipped += [as_text(item.nodeid) for item in dropped]
            config.hook.pytest_deselected(items=dropped)

    def restore_after(self, failed: pytest.Item) -> None:
        """A test that failed before it cleaned up can break any later one, so all of those run."""
        session, found, self.found = failed.session, self.found, []
        if failed not in found or failed not in session.items:
            return
        # Pytest has already torn down just what the next test does not need.
        fixed = session.items.index(failed) + 2
        later, due = found[found.index(failed) + 1 :], set(session.items)
        restored = {item for item in later if item not in due}
        if not restored or session.shouldfail or session.shouldstop:
            return
        session.items[fixed:] = [
            item for item in later if item not in session.items[fixed - 1 : fixed]
        ]
        session.testscollected += len(restored)
        reporter = session.config.pluginmanager.get_plugin("terminalreporter")
        deselected = getattr(reporter, "stats", {}).get("deselected", [])
        deselected[:] = [item for item in deselected if item not in restored]
        why = "failed after changing a global, so the tests after it ran too"
        self.channel.note("notice", f"{as_text(failed.nodeid)} {why}")

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Iterator[None]:
        # From here to the end, work outside tests is reporting, and the command's alone.
        self.channel.send("enter", "aside")
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.loading.probes.report_the_rest()
        with self.channel.within("aside"):
            self.collection.imports.link_mentions()
        getattr(session.config, "workeroutput", {})["pawmark"] = self.skipped
        if self.skipped and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK

    def pytest_unconfigure(self) -> None:
        if not self.recorder and not self.has_workers:
            self.pin("pytest ran no tests")

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: list[Any]) -> None:
        self.has_workers = True
        # Workers must agree on the tests, so either all of them have the adapter or none has.
        are_plain = all(it.popen and not (it.python or it.chdir or it.env) for it in specs)
        if are_plain and not self.is_broken:
            self.injection.expose(os.environ)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["pawmark"] = {**self.launch, "all": launch.reason_to_run_all(node.config)}

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        skipped = getattr(node, "workeroutput", {}).get("pawmark")
        reporter = node.config.pluginmanager.get_plugin("terminalreporter")
        if skipped and not self.skipped:
            self.skipped = skipped
            if reporter:
                reporter.stats.setdefault("deselected", []).extend(skipped)
