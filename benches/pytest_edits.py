"""Measures Pawmark and pytest-testmon on a pytest suite: recording, and then seeded edits.

Testmon must be installed beside the suite's pytest. A full run shows which tests an edit breaks.
"""

import argparse
import ast
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from maven import pawmark
from order import Run, Suite

ALONE = ["-p", "no:pytest-testmon"]
SELECTORS: dict[str, tuple[list[str], list[str]]] = {
    "Pawmark": (pawmark(), ALONE),
    "testmon": ([], ["--testmon"]),
}
RECORDS = [".pawmark", ".testmondata", ".testmondata-shm", ".testmondata-wal"]


def raising(tree: ast.Module) -> list[tuple[int, int, bytes]]:
    """Insertions, as a line, a column and a text, each of which makes a function raise."""
    functions = [it for it in ast.walk(tree) if isinstance(it, ast.FunctionDef)]
    bodies = [it.body[ast.get_docstring(it) is not None :] for it in functions]
    return [
        (it.lineno, it.col_offset, b"raise RuntimeError\n" + b" " * it.col_offset)
        for it, *_ in filter(None, bodies)
        if not getattr(it, "decorator_list", None)
    ]


def other_literals(tree: ast.Module) -> list[tuple[int, int, bytes]]:
    """Insertions that lengthen a number or a string, in a function or outside."""
    parents = [it for it in ast.walk(tree) if not isinstance(it, ast.Expr | ast.JoinedStr)]
    return [
        (it.end_lineno, it.end_col_offset, b"1" if isinstance(it.value, int) else b' "x"')
        for parent in parents
        for it in ast.iter_child_nodes(parent)
        if isinstance(it, ast.Constant) and type(it.value) in (int, str)
        if it.end_lineno and it.end_col_offset
    ]


def edits(sources: list[Path], data: list[Path], seed: str) -> Iterator[tuple[Path, bytes]]:
    rng = random.Random(seed)
    while True:
        for find in raising, other_literals, other_literals:
            (path,) = rng.choices(sources, [it.stat().st_size for it in sources])
            lines = path.read_bytes().splitlines(keepends=True)
            if insertions := find(ast.parse(b"".join(lines))):
                number, column, text = rng.choice(insertions)
                lines[number - 1] = lines[number - 1][:column] + text + lines[number - 1][column:]
                yield path, b"".join(lines)
        yield rng.choice(data), b"<( {% damaged\n"


def copy_records(source: Path | None, target: Path) -> None:
    subprocess.run(["rm", "-rf", *RECORDS], cwd=target, check=True)
    if source:
        present = [name for name in RECORDS if (source / name).exists()]
        subprocess.run(["cp", "-a", *present, target], cwd=source, check=True)


def record(suite: Suite, rounds: int, plain: Run) -> None:
    """Leaves the records of both selectors."""
    variants = [("plain", ([], ALONE)), *SELECTORS.items()]
    times: dict[str, list[float]] = {name: [] for name, _ in variants}
    for turn in range(rounds):
        copy_records(None, suite.root)
        for name, words in (variants * 2)[turn % 3 :][:3]:
            run = suite.run(*words)
            if run.failed or set(run.tests) != set(plain.tests):
                sys.exit(f"the whole suite does not pass as {name}: {sorted(run.failed)}")
            times[name].append(run.seconds)
    for name, seconds in times.items():
        ratios = sorted(own / base for own, base in zip(seconds, times["plain"]))
        middle = f"{statistics.median(seconds):.2f} s, {statistics.median(ratios):.2f}"
        print(f"{name}: {middle} ({ratios[0]:.2f} to {ratios[-1]:.2f})", flush=True)


def try_edit(suite: Suite, saved: Path, plain: Run) -> dict[str, list[float]] | None:
    """By selector: whether a test breaks and one is missed, and the shares of tests and time."""
    full, rows = suite.run([], ALONE), {}
    # An edit that breaks collection leaves nothing to select from.
    if full.tests != plain.tests:
        return None
    for name, words in SELECTORS.items():
        copy_records(saved, suite.root)
        run = suite.run(*words)
        shares = len(run.tests) / len(full.tests), run.seconds / full.seconds
        rows[name] = [bool(full.failed), bool(full.failed - set(run.tests)), *shares]
    return rows


def measure(suite: Suite, arguments: argparse.Namespace, saved: Path) -> None:
    def files(glob: str) -> list[Path]:
        return sorted(filter(Path.is_file, suite.root.glob(glob)))

    plain = suite.run([], ALONE)
    print(f"{len(plain.tests)} tests")
    record(suite, arguments.rounds, plain)
    copy_records(suite.root, saved)
    results: list[dict[str, list[float]]] = []
    planned = edits(files(arguments.sources), files(arguments.data), arguments.seed)
    while len(results) < arguments.count:
        path, content = next(planned)
        original = path.read_bytes()
        try:
            suite.replace({path: content})
            rows = try_edit(suite, saved, plain)
        except subprocess.TimeoutExpired as error:
            print(f"{error.cmd[0]} hangs on an edit to {path.name}, which is left out")
            continue
        finally:
            suite.replace({path: original})
        results += [rows] if rows else []
        if rows and arguments.keep:
            kept = arguments.keep / str(len(results)) / path.relative_to(suite.root)
            kept.parent.mkdir(parents=True)
            kept.write_bytes(content)
    for name in SELECTORS if results else ():
        breaking, missed, ran, took = map(sum, zip(*(it[name] for it in results)))
        shares = f"{ran / len(results):.0%} of the tests in {took / len(results):.0%} of the time"
        print(f"{name}: missed {missed} of {breaking} breaking edits; ran {shares}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="its root. Its records are deleted")
    parser.add_argument("--sources", required=True, help="a glob of the modules to edit")
    parser.add_argument("--data", required=True, help="a glob of the files to damage")
    parser.add_argument("--keep", type=Path, help="a new folder for the edits, for order.py")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N")
    parser.add_argument("--count", type=int, default=12, help="of edits")
    parser.add_argument("--seed", default="1")
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as saved:
        suite = Suite(arguments.project.resolve(), arguments.command, Path(scratch))
        try:
            measure(suite, arguments, Path(saved))
        finally:
            copy_records(None, suite.root)


if __name__ == "__main__":
    main()
