"""A copy of examples/shop in a repository of its own, which is started, tested and edited."""

import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maven import PAWMARK

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "shop"
SERVICE_PORTS = ["WEB_PORT", "CATALOG_PORT", "ORDERS_PORT", "SHIPPING_PORT"]
PORTS = [*SERVICE_PORTS, "COLLECTOR_PORT"]
SEPARATOR = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "


@dataclass
class Run:
    seconds: float
    passed: set[str]
    failed: set[str]


def outcomes(suite: dict[str, Any], above: list[str]) -> Iterator[tuple[str, bool]]:
    for spec in suite.get("specs", []):
        yield SEPARATOR.join([*above, spec["title"]]), spec["ok"]
    for inner in suite.get("suites", []):
        yield from outcomes(inner, [*above, inner["title"]])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Shop:
    def __init__(self, root: Path) -> None:
        """The example must have been built."""
        self.root = root
        self.variables = {**os.environ, "PATH": f"{Path(PAWMARK).parent}:{os.environ['PATH']}"}
        with ExitStack() as stack:
            for name in PORTS:
                probe = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                self.variables[name] = str(probe.getsockname()[1])
        shutil.copytree(EXAMPLE, root, ignore=shutil.ignore_patterns("node_modules", ".pawmark"))
        (root / "node_modules").symlink_to(EXAMPLE / "node_modules")
        self.call("git", "init", "-q")
        self.call("git", "add", "-A")
        self.call("git", "-c", "user.name=x", "-c", "user.email=x", "commit", "-qm", "The shop")

    def call(self, *command: str) -> str:
        return subprocess.check_output(command, cwd=self.root, env=self.variables, text=True)

    def manual(self, *words: str) -> Any:
        return json.loads(self.call("pawmark", "manual", *words, "--json"))

    @contextmanager
    def running(self, **variables: str) -> Iterator[float]:
        """Gives the seconds until all services listened."""
        self.call("make", "--silent", "services")
        start, env = time.perf_counter(), {**self.variables, **variables}
        with subprocess.Popen("./start", cwd=self.root, env=env, stdout=subprocess.PIPE) as shop:
            try:
                # The shop itself looks too seldom for a timing.
                for name in SERVICE_PORTS:
                    while shop.poll() is None and not listens(int(env[name])):
                        time.sleep(0.003)
                seconds = time.perf_counter() - start
                if not (shop.stdout and shop.stdout.readline()):
                    raise RuntimeError("the shop did not start")
                yield seconds
            finally:
                shop.terminate()

    def test(self, before: list[str], after: list[str]) -> Run:
        """The seconds are those from Playwright's start to its end."""
        command = [*before, "node_modules/.bin/playwright", "test", "--reporter=json", *after]
        done = subprocess.run(command, cwd=self.root, env=self.variables, stdout=subprocess.PIPE)
        report = json.loads(done.stdout)
        tests = dict(outcomes(report, []))
        passed = {name for name, has_passed in tests.items() if has_passed}
        return Run(report["stats"]["duration"] / 1000, passed, set(tests) - passed)
