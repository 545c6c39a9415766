"""Makes seeded edits to a Maven project, and counts the failing tests that a selector skips."""

import argparse
import hashlib
import json
import random
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from maven import Maven, pawmark

METHOD = re.compile(rb"^ +(?:public|protected|private|static) [\w<>\[\], .?]+ \w+\(.*\).*\{", re.M)
LITERAL = re.compile(rb'(?:= |return |\()(?:(\d+)(?=[;,)])|"([^"\\\n]+)")')
EKSTAZI = "org.ekstazi:ekstazi-maven-plugin:5.3.0:select"
# The words before and after Maven's command line. Ekstazi's goal does not compile the edit.
SELECTORS = {"pawmark": (pawmark(), ["test"]), "ekstazi": ([], ["test-compile", EKSTAZI, "test"])}
RECORDS = (".pawmark", ".ekstazi")


def edits(folders: list[Path], rng: random.Random) -> Iterator[tuple[Path, str, bytes]]:
    """In turn: a method that throws, another literal, and a damaged resource."""
    sources = sorted(it for folder in folders for it in folder.glob("src/main/java/**/*.java"))
    resources = sorted(it for folder in folders for it in folder.glob("src/*/resources/**/*"))
    resources = [it for it in resources if it.is_file()]
    while True:
        for pattern in METHOD, LITERAL:
            (path,) = rng.choices(sources, [it.stat().st_size for it in sources])
            text = path.read_bytes()
            if found := list(pattern.finditer(text)):
                match = rng.choice(found)
                end = match.end(match.lastindex or 0)
                added = b"1" if match.lastindex else b' if (true) throw new Error("edit");'
                yield path, str(text.count(b"\n", 0, end) + 1), text[:end] + added + text[end:]
        if resources:
            yield rng.choice(resources), "all", b"<( {% damaged\n"


def copy_records(source: Path, target: Path, modules: list[Path]) -> None:
    for folder in (module / name for module in modules for name in RECORDS):
        shutil.rmtree(target / folder, ignore_errors=True)
        if (source / folder).exists():
            shutil.copytree(source / folder, target / folder)


def full_run(maven: Maven, known: Path, limit: float) -> tuple[int, set[str]] | None:
    """How many tests run, and which fail. `None` if the project does not compile, or hangs."""
    if not known.exists():
        try:
            run = maven.run([], ["test"], limit)
            result = [len(run.ran), sorted(run.failed)] if run.passed else None
        except TimeoutError:
            result = None
        known.parent.mkdir(parents=True, exist_ok=True)
        known.write_text(json.dumps(result))
    result = json.loads(known.read_text())
    return (result[0], set(result[1])) if result else None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "project", type=Path, help="its root. Edits are undone, and records deleted"
    )
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--modules", help="their folders, with commas between")
    parser.add_argument("--selector", choices=SELECTORS, action="append", help="default: all")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the results of full runs")
    parser.add_argument("--limit", type=float, default=300, help="seconds for a full run")
    parser.add_argument("options", nargs="*", default=["-B", "-o", "-q"], help="for Maven")
    arguments = parser.parse_args()
    is_temporary = arguments.project.resolve().is_relative_to("/tmp")
    if is_temporary and "ekstazi" in (arguments.selector or SELECTORS):
        parser.error("Ekstazi records no file beneath /tmp; move the project elsewhere")
    return arguments


def measure(arguments: argparse.Namespace, saved: Path, known: Path) -> None:
    root, names = arguments.project, arguments.selector or list(SELECTORS)
    chosen = ["-pl", arguments.modules] if arguments.modules else []
    maven = Maven(root, ["mvn", "-Dmaven.test.failure.ignore", *chosen, *arguments.options])
    modules = [pom.parent.relative_to(root) for pom in root.glob("**/pom.xml")]
    folders = [root / it for it in (arguments.modules.split(",") if chosen else modules)]
    copy_records(saved, root, modules)
    for name in names:
        if (first := maven.run(*SELECTORS[name])).failed or not first.ran:
            sys.exit(f"the project does not pass under {name}:\n{first.output}")
    copy_records(root, saved, modules)
    rows: dict[str, list[tuple[bool, bool, float]]] = {name: [] for name in names}
    for path, line, content in edits(folders, random.Random(arguments.seed)):
        original = path.read_bytes()
        key = hashlib.sha256(bytes(path.relative_to(root)) + content).hexdigest()
        try:
            path.write_bytes(content)
            if not (full := full_run(maven, known / key, arguments.limit)):
                continue
            copy_records(saved, root, modules)
            for name in names:
                (count, broken), ran = full, maven.run(*SELECTORS[name]).ran
                rows[name].append((bool(broken), bool(broken - ran), len(ran) / count))
                counts = f"breaks {len(broken)}, ran {len(ran)}, lost {sorted(broken - ran)}"
                print(f"{name} {path.name}:{line}: {counts}", flush=True)
        finally:
            path.write_bytes(original)
        if len(rows[names[0]]) == arguments.count:
            break
    for name, results in rows.items():
        breaking, missed, shares = map(sum, zip(*results))
        print(f"{name}: missed {missed} of {breaking} breaking edits", end="; ")
        print(f"ran {shares / len(results):.0%} of the tests")


if __name__ == "__main__":
    # So that an edit is undone.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    given = parse_arguments()
    with tempfile.TemporaryDirectory() as records, tempfile.TemporaryDirectory() as full_runs:
        measure(given, Path(records), given.keep or Path(full_runs))
