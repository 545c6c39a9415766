"""Measures how soon a pytest suite fails after an edit: in full, selected, and with `--order`.

EDITS has a folder for each edit, which holds the files that it replaces, as pytest_edits.py leaves
them. Edits that break no test are left out. The three variants take turns in a rotating order.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from maven import PAWMARK

PLUGIN = """import json, os, time
seen = {"failed": []}
def pytest_runtestloop(session):
    seen.update(began=time.time(), tests=[it.nodeid for it in session.items])
def pytest_runtest_logreport(report):
    if report.failed:
        seen.setdefault("first", time.time())
        seen["failed"].append(report.nodeid)
def pytest_unconfigure():
    with open(os.path.dirname(__file__) + "/seen.json", "w") as file:
        json.dump(seen, file)
"""
# Seconds for one run. An edit can make a suite hang.
LIMIT = 120
VARIANTS: dict[str, tuple[list[str], list[str]]] = {
    "full": ([], []),
    "selected": ([PAWMARK, "run", "--"], ["-x"]),
    "ordered": ([PAWMARK, "run", "--order", "--"], ["-x"]),
}


@dataclass
class Run:
    tests: list[str]
    failed: set[str]
    # To the first failure, from the start of the command and from that of its first test.
    wall: float
    testing: float
    # To the end of the command.
    seconds: float


@dataclass
class Suite:
    root: Path
    command: list[str]
    scratch: Path

    def __post_init__(self) -> None:
        (self.scratch / "clock.py").write_text(PLUGIN)

    def run(self, before: list[str], after: list[str]) -> Run:
        log = self.scratch / "seen.json"
        log.unlink(missing_ok=True)
        line = [*before, *self.command, "-p", "clock", *after]
        variables = {**os.environ, "PYTHONPATH": str(self.scratch)}
        start = time.time()
        subprocess.run(line, cwd=self.root, env=variables, capture_output=True, timeout=LIMIT)
        seconds = time.time() - start
        seen = json.loads(log.read_text()) if log.exists() else {"failed": []}
        first, began = seen.get("first", float("inf")), seen.get("began", start)
        return Run(
            seen.get("tests", []), set(seen["failed"]), first - start, first - began, seconds
        )

    def replace(self, files: dict[Path, bytes]) -> None:
        for path, content in files.items():
            path.write_bytes(content)
            for cached in path.parent.glob(f"__pycache__/{path.stem}.*"):
                cached.unlink()

    def try_edit(self, edit: Path, turn: int) -> dict[str, Run]:
        files = [path for path in edit.rglob("*") if path.is_file()]
        edited = {self.root / path.relative_to(edit): path.read_bytes() for path in files}
        originals, runs = {path: path.read_bytes() for path in edited}, {}
        try:
            for variant in ([*VARIANTS] * 2)[turn % 3 :][:3]:
                self.replace(edited)
                shutil.rmtree(self.root / ".pawmark")
                shutil.copytree(self.scratch / "records", self.root / ".pawmark")
                runs[variant] = self.run(*VARIANTS[variant])
        finally:
            self.replace(originals)
        return runs


def row(runs: dict[str, Run]) -> dict[str, float]:
    """Each edit is one fault, so its APFD follows from the position of the first failure."""
    full, selected = runs["full"], runs["selected"]

    def apfd(position: float) -> float:
        return 1 - (position - 0.5) / len(full.tests)

    figures: dict[str, float] = {}
    for name, run in runs.items():
        position = 1 + min(at for at, test in enumerate(run.tests) if test in run.failed)
        figures |= {f"{name} wall": run.wall, f"{name} testing": run.testing}
        figures[f"{name} APFD"] = apfd(position)
    # The mean over all orders.
    for name, run in ("random", full), ("random selected", selected):
        figures[f"{name} APFD"] = apfd((len(run.tests) + 1) / (len(full.failed) + 1))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="its root, with no .pawmark in it")
    parser.add_argument("edits", type=Path)
    parser.add_argument("--rows", type=Path, help="a file of rows that several suites share")
    parser.add_argument("command", nargs="*", default=["pytest"])
    arguments = parser.parse_intermixed_args()
    if (arguments.project / ".pawmark").exists():
        parser.error("the benchmark deletes .pawmark; move that project's records away first")
    known = arguments.rows and arguments.rows.exists()
    rows = json.loads(arguments.rows.read_text()) if known else []
    with tempfile.TemporaryDirectory() as folder:
        suite = Suite(arguments.project, arguments.command, Path(folder))
        suite.run(*VARIANTS["full"])
        suite.run(*VARIANTS["selected"])
        shutil.copytree(suite.root / ".pawmark", suite.scratch / "records")
        for turn, edit in enumerate(sorted(arguments.edits.iterdir())):
            runs = suite.try_edit(edit, turn)
            rows += [row(runs)] if runs["full"].failed else []
        shutil.rmtree(suite.root / ".pawmark")
    if arguments.rows:
        arguments.rows.write_text(json.dumps(rows))
    print(f"{len(rows)} edits; the median seconds to the first failure, and the mean APFD")
    for key in sorted(rows[0]):
        middle = statistics.mean if "APFD" in key else statistics.median
        print(f"{key:22}{middle(it[key] for it in rows):8.3f}")


if __name__ == "__main__":
    main()
