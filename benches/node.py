"""Measures recording on a Jest or Vitest project, and the misses and savings over seeded edits.

The runner's own selection, `jest --onlyChanged` or `vitest --changed`, gets the same edits.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from maven import pawmark

FUNCTION = re.compile(
    r"^ *(?:export )?(?:async )?(?:function \w+|(?!if|for|while|switch|catch)\w+)"
    r"\([^()]*\)(?:: [^{\n]+)? \{$",
    re.M,
)
LITERAL = re.compile(
    r"""^(?! *(?:/?\*|//|import |.*require\())"""
    r""".*?(?:= |return |\()(?:(\d+)\b|["']([^"'\\\n]+)["'])""",
    re.M,
)
# A real suite may have a flaky test.
TRIES = 2
PEERS = {"jest": ["--onlyChanged"], "vitest": ["--changed", "--passWithNoTests"]}


@dataclass
class Run:
    seconds: float
    # Test files.
    ran: set[str]
    failed: set[str]


@dataclass
class Suite:
    root: Path
    command: list[str]
    report: Path

    @property
    def runner(self) -> str:
        return "vitest" if any("vitest" in word for word in self.command) else "jest"

    def run(self, before: list[str], after: list[str]) -> Run:
        self.report.unlink(missing_ok=True)
        json_flag = "--json" if self.runner == "jest" else "--reporter=json"
        line = [*before, *self.command, json_flag, f"--outputFile={self.report}", *after]
        start = time.perf_counter()
        done = subprocess.run(
            ["timeout", "-k", "5", "300", *line],
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        seconds = time.perf_counter() - start
        if done.returncode in (124, 137):
            raise TimeoutError
        files = json.loads(self.report.read_text())["testResults"] if self.report.exists() else []
        ran = {it["name"] for it in files if it["status"] != "skipped"}
        return Run(seconds, ran, {it["name"] for it in files if it["status"] == "failed"})

    def forget(self) -> None:
        shutil.rmtree(self.root / ".pawmark", ignore_errors=True)


def measure_recording(suite: Suite, rounds: int) -> None:
    variants = [("plain", []), ("by function", pawmark()), ("by file", pawmark("file"))]
    plain = suite.run([], [])
    times: dict[str, list[float]] = {name: [] for name, _ in variants}
    for turn in range(rounds):
        for name, before in variants[turn % 3 :] + variants[: turn % 3]:
            for _ in range(TRIES):
                suite.forget()
                run = suite.run(before, [])
                if run.ran and run.ran == plain.ran and not run.failed:
                    break
                print(f"{name} ran {len(run.ran)} files, and failed {sorted(run.failed)}")
            else:
                sys.exit(f"the project does not pass as {name}")
            times[name].append(run.seconds)
    for name, seconds in times.items():
        ratios = [own / times["plain"][turn] for turn, own in enumerate(seconds)]
        medians = f"{statistics.median(seconds):8.2f} s{statistics.median(ratios):7.3f}"
        print(f"{name:12}{medians}  {min(ratios):.3f} to {max(ratios):.3f}", flush=True)


def edits(
    sources: list[Path], data: list[Path], rng: random.Random
) -> Iterator[tuple[Path, str, str]]:
    """Two functions that throw and two other literals, and then a damaged data file."""
    while True:
        for pattern in FUNCTION, LITERAL, FUNCTION, LITERAL:
            (path,) = rng.choices(sources, [it.stat().st_size for it in sources])
            text = path.read_text()
            if found := list(pattern.finditer(text)):
                match = rng.choice(found)
                end = match.end(match.lastindex or 0)
                added = "1" if match.lastindex else ' if (Date) throw new Error("edit");'
                yield path, str(text.count("\n", 0, end) + 1), text[:end] + added + text[end:]
        if data:
            yield rng.choice(data), "all", "<( {% damaged\n"


def measure_edits(suite: Suite, arguments: argparse.Namespace, saved: Path) -> None:
    def files(glob: str) -> list[Path]:
        return sorted(it for it in suite.root.glob(glob) if it.is_file() and not it.is_symlink())

    selectors = {"Pawmark": (pawmark(), []), suite.runner: ([], PEERS[suite.runner])}
    suite.forget()
    if (first := suite.run(pawmark(), [])).failed or not first.ran:
        sys.exit(f"the project does not pass: {sorted(first.failed)}")
    shutil.copytree(suite.root / ".pawmark", saved)
    rows: dict[str, list[tuple[bool, bool, float, float]]] = {name: [] for name in selectors}
    data = files(arguments.data) if arguments.data else []
    for path, line, content in edits(files(arguments.sources), data, random.Random(arguments.seed)):
        if len(rows["Pawmark"]) == arguments.count:
            break
        original = path.read_bytes()
        try:
            path.write_text(content)
            full = suite.run([], [])
            suite.forget()
            shutil.copytree(saved, suite.root / ".pawmark")
            for name, words in selectors.items():
                run = suite.run(*words)
                lost = full.failed - run.ran
                shares = len(run.ran) / len(full.ran), run.seconds / full.seconds
                rows[name].append((bool(full.failed), bool(lost), *shares))
                counts = f"breaks {len(full.failed)}, ran {len(run.ran)}, lost {sorted(lost)}"
                print(f"{name} {path.name}:{line}: {counts}", flush=True)
        except TimeoutError:
            print(f"{path.name}:{line} hangs, and is left out")
        finally:
            path.write_bytes(original)
    for name, results in rows.items():
        breaking, missed, ran, took = map(sum, zip(*results))
        print(f"{name}: missed {missed} of {breaking} breaking edits", end="; ")
        print(f"ran {ran / len(results):.0%} of the files in {took / len(results):.0%} of the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a clean checkout. Its records are deleted")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--count", type=int, default=20, help="of edits")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--sources", default="src/**/*.[jt]s", help="a glob of the files to edit")
    parser.add_argument("--data", help="a glob of the files to damage")
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        suite = Suite(arguments.project.resolve(), arguments.command, Path(folder, "report.json"))
        if arguments.rounds:
            measure_recording(suite, arguments.rounds)
        if arguments.count:
            measure_edits(suite, arguments, Path(folder, "records"))
        suite.forget()


if __name__ == "__main__":
    main()
