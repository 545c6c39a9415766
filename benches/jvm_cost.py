"""Repeats Table 3 of the ProST paper on a built Maven project: files seen, and time.

Each round runs every variant once, in an order that rotates, and each time is divided by that
round's plain time. Recording starts from empty records.
"""

import argparse
import functools
import io
import json
import re
import statistics
import subprocess
import sys
import tempfile
import zipfile
from collections import defaultdict
from pathlib import Path

from maven import PAWMARK, Maven, pawmark

JACOCO = "org.jacoco:org.jacoco.agent:0.8.14:jar:runtime"
# The blocks of JaCoCo's execution data.
HEADER, SESSION = 0x01, 0x10


def with_option(option: str) -> list[str]:
    """Surefire adds this to its JVMs, whatever the pom says."""
    return [f"-Dmaven.surefire.debug={option}"]


def fetch_jacoco(folder: Path) -> Path:
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
    line = ["mvn", "-B", "-q", goal, f"-Dartifact={JACOCO}", f"-DoutputDirectory={folder}"]
    subprocess.run(line, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return next(folder.glob("*.jar"))


def executed_classes(data: bytes) -> list[set[str]]:
    """For each JVM."""
    stream, sessions = io.BytesIO(data), list[set[str]]()

    def text() -> str:
        return stream.read(int.from_bytes(stream.read(2), "big")).decode()

    while block := stream.read(1):
        if block[0] == HEADER:
            stream.read(4)
        elif block[0] == SESSION:
            text()
            stream.read(16)
            sessions.append(set())
        else:
            stream.read(8)
            sessions[-1].add(text().replace("/", "."))
            probes = shift = 0
            while (byte := stream.read(1)[0]) & 0x80:
                probes, shift = probes | (byte & 0x7F) << shift, shift + 7
            stream.read(((probes | byte << shift) + 7) // 8)
    return sessions


@functools.cache
def entries(jar: str) -> set[str]:
    with zipfile.ZipFile(jar) as archive:
        return set(archive.namelist())


def file_of(name: str, place: str) -> str | None:
    """A generated class has none, though it names the place of the class that it was made for."""
    entry = f"{name.replace('.', '/')}.class"
    if place.endswith("/"):
        return place + entry if Path(place, entry).exists() else None
    return place if Path(place).exists() and entry in entries(place) else None


def loaded_classes(log: Path) -> dict[str, str]:
    """By class: the class file or the jar that it came from. The JDK is left out."""
    found = re.findall(r"(\S+) source: file:(\S+)", log.read_text(errors="replace"))
    files = {name: file_of(name, place) for name, place in found}
    return {name: file for name, file in files.items() if file}


def footprints(maven: Maven, key: str) -> dict[str, set[str]]:
    """By test class, as in the paper."""
    done = subprocess.run([PAWMARK, "export", "--filter"], cwd=maven.root, capture_output=True)
    found = defaultdict(set)
    for test in json.loads(done.stdout)["tests"]:
        found[re.split("[#$ ]", test["name"])[0]].update(test.get(key, []))
    return found


def compare_files(maven: Maven, scratch: Path) -> None:
    logs = [loaded_classes(log) for log in scratch.glob("*.log")]
    loading = [set(log.values()) for log in logs]
    for name, files in ("class loading", loading), ("Pawmark", footprints(maven, "files").values()):
        total, mean = len(set().union(*files)), statistics.mean(map(len, files))
        print(f"{name:14}{total:6} files, {mean:.1f} for each of {len(files)}")

    classes, real = footprints(maven, "classes"), {name for log in logs for name in log}
    checked, missing, extra = 0, set(), set()
    for executed in executed_classes((scratch / "jacoco.exec").read_bytes()):
        if tests := executed & classes.keys():
            checked += len(executed & real)
            absent = (executed & real).difference(*(classes[test] for test in tests))
            # What JaCoCo adds to classes makes a library that inspects them take other paths.
            loaded = {name for log in logs if tests & log.keys() for name in log}
            missing |= absent & loaded
            extra |= absent - loaded
    print(f"Of {checked} classes that JaCoCo saw executed in a JVM, missing: {sorted(missing)}")
    print(f"Absent, but a plain run of the same tests does not load them: {sorted(extra)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="its root, with no .pawmark in it")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--reuse", action="store_true", help="one JVM for all test classes")
    parser.add_argument("command", nargs="*", default=["mvn", "-B", "-o", "-q", "test"])
    arguments = parser.parse_args()
    if (arguments.project / ".pawmark").exists():
        parser.error("the benchmark deletes .pawmark; move that project's records away first")
    forks = ["-DforkCount=1", f"-DreuseForks={str(arguments.reuse).lower()}"]
    maven = Maven(arguments.project, [*arguments.command, *forks])
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        jacoco = f"-javaagent:{fetch_jacoco(scratch)}=destfile={scratch}/jacoco.exec"
        variants: list[tuple[str, list[str], list[str]]] = [
            ("plain", [], []),
            ("by file", pawmark("file"), []),
            ("JaCoCo", [], with_option(jacoco)),
            ("by method", pawmark(), []),
        ]
        # This run also warms the caches.
        plain = maven.run([], with_option(f"-Xlog:class+load:file={scratch}/%p.log"))
        times = defaultdict(list)
        for turn in range(arguments.rounds - 1, -1, -1):
            (scratch / "jacoco.exec").unlink(missing_ok=True)
            for name, before, after in variants[turn % 4 :] + variants[: turn % 4]:
                maven.forget()
                run = maven.run(before, after)
                if (run.ran, run.failed) != (plain.ran, plain.failed) or not run.ran:
                    sys.exit(f"{name} did not run as the plain build does:\n{run.output}")
                times[name].append(run.seconds)
                print(f"{name}: {len(run.ran)} tests in {run.seconds:.1f} s", file=sys.stderr)
        for name, seconds in times.items():
            ratios = [own / times["plain"][number] for number, own in enumerate(seconds)]
            medians = f"{statistics.median(seconds):8.1f} s{statistics.median(ratios):7.3f}"
            print(f"{name:10}{medians}  {min(ratios):.3f} to {max(ratios):.3f}")
        compare_files(maven, scratch)
        maven.forget()


if __name__ == "__main__":
    main()
