"""Makes seeded edits to a Maven project, and counts the failing tests that a selector skips."""

import argparse
import random
import re
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from maven import Maven, pawmark

METHOD = re.compile(rb"^ +(?:public|protected|private|static) [\w<>\[\], .?]+ \w+\(.*\).*\{", re.M)
LITERAL = re.compile(rb'(?:= |return |\()(?:(\d+)(?=[;,)])|"([^"\\\n]+)")')
EKSTAZI = "org.ekstazi:ekstazi-maven-plugin:5.3.0:select"
RECORDS = (".pawmark", ".ekstazi")


def edits(root: Path, rng: random.Random) -> Iterator[tuple[Path, str, bytes]]:
    """In turn: a method that throws, another literal, and a damaged resource."""
    sources = sorted(root.glob("**/src/main/java/**/*.java"))
    resources = sorted(it for it in root.glob("**/src/*/resources/**/*") if it.is_file())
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "project", type=Path, help="its root. Edits are undone, and records deleted"
    )
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--ekstazi", action="store_true", help="beside Pawmark")
    parser.add_argument("options", nargs="*", default=["-B", "-o", "-q"], help="for Maven")
    arguments = parser.parse_args()
    root = arguments.project
    maven = Maven(root, ["mvn", "-Dmaven.test.failure.ignore", *arguments.options])
    selectors = {"Pawmark": (pawmark(), ["test"])}
    selectors.update({"Ekstazi": ([], [EKSTAZI, "test"])} if arguments.ekstazi else {})
    modules = [pom.parent.relative_to(root) for pom in root.glob("**/pom.xml")]
    rows: dict[str, list[tuple[bool, float, float]]] = {name: [] for name in selectors}
    with tempfile.TemporaryDirectory() as saved:
        copy_records(Path(saved), root, modules)
        plain = maven.run([], ["test"])
        for selector in selectors.values():
            maven.run(*selector)
        copy_records(root, Path(saved), modules)
        for path, line, content in edits(root, random.Random(arguments.seed)):
            if len(rows["Pawmark"]) == arguments.count:
                break
            original = path.read_bytes()
            try:
                path.write_bytes(content)
                full = maven.run([], ["test"], 30 + 4 * plain.seconds)
                if not full.passed:
                    continue  # It does not compile.
                copy_records(Path(saved), root, modules)
                for name, selector in selectors.items():
                    run, broken = maven.run(*selector), full.failed - plain.failed
                    lost, share = broken - run.ran, len(run.ran) / len(full.ran)
                    rows[name].append((bool(lost), share, run.seconds / full.seconds))
                    counts = f"breaks {len(broken)}, ran {len(run.ran)}, lost {sorted(lost)}"
                    print(f"{name} {path.name}:{line}: {counts}", flush=True)
            except TimeoutError:
                continue
            finally:
                path.write_bytes(original)
    for name, results in rows.items():
        missed, tests, seconds = map(statistics.mean, zip(*results))
        print(f"{name}: missed {missed:.0%} of edits; ran {tests:.0%} of tests in {seconds:.0%}")


if __name__ == "__main__":
    main()
