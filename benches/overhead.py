"""Measures what recording costs, beside the plain run and other tracers. Needs root.

Each round runs every variant once, in an order that rotates, and each time is divided by that
round's plain time. Recording starts from empty records, so it includes hashing and saving.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import suite

HERE = Path(__file__).resolve().parent
PAWMARK = str(HERE.parent / "target" / "release" / "pawmark")
VARIANTS = ["plain", "ebpf", "ptrace", "bpftrace", "strace"]
UNCHANGED_ROUNDS = 21

# What strace must watch to see the same things as Pawmark.
STRACE_CALLS = "trace=%file,%process,getdents64,connect,bind,listen"


@dataclass
class Bench:
    project: Path
    command: list[str]
    scratch: Path

    def line(self, variant: str) -> list[str]:
        log = str(self.scratch / f"{variant}.log")
        if variant == "plain":
            return self.command
        if variant == "strace":
            return ["strace", "-f", "--seccomp-bpf", "-e", STRACE_CALLS, "-o", log, *self.command]
        if variant != "bpftrace":
            return [PAWMARK, "run", "--json", "--tracer", variant, "--", *self.command]
        # bpftrace hides the command's status, and needs tracefs, mounted here for itself alone.
        script = self.scratch / "command"
        script.write_text(f"{shlex.join(self.command)} && : > {self.scratch}/passed\n")
        tracer = ["bpftrace", "-o", log, "-c", f"/bin/sh {script}", str(HERE / "prost.bt")]
        mount = "[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing"
        run = f"{mount}; BPFTRACE_STRLEN=200 {shlex.join(tracer)} && rm {self.scratch}/passed"
        return ["unshare", "--mount", "sh", "-c", run]

    def time(self, variant: str, expected: str = "") -> float:
        line = self.line(variant)
        start = time.perf_counter()
        done = subprocess.run(line, cwd=self.project, stdin=subprocess.DEVNULL, capture_output=True)
        seconds = time.perf_counter() - start
        output = (done.stdout[-2000:] + done.stderr[-2000:]).decode(errors="replace")
        if done.returncode != 0 or expected.encode() not in done.stderr:
            sys.exit(f"{variant} did not run as it should:\n{output}")
        return seconds

    def forget(self) -> None:
        shutil.rmtree(self.project / ".pawmark", ignore_errors=True)

    def time_afresh(self, variant: str) -> float:
        self.forget()
        return self.time(variant, f'"tracer":"{variant}"' if variant in ("ebpf", "ptrace") else "")

    def peak_megabytes(self, variant: str) -> float:
        """The sum of the peaks of Pawmark's own processes, sampled until it ends."""
        self.forget()
        silent = subprocess.DEVNULL
        line = self.line(variant)
        run = subprocess.Popen(line, cwd=self.project, stdin=silent, stdout=silent, stderr=silent)
        peaks: dict[str, int] = {}
        own = {str(run.pid)}
        while run.poll() is None:
            for process in list(own):
                try:
                    lines = Path(f"/proc/{process}/status").read_text().splitlines()
                    status = dict(line.split(":\t", 1) for line in lines)
                    children = Path(f"/proc/{process}/task/{process}/children").read_text()
                    if process == str(run.pid):
                        own.update(children.split())
                    # The ptrace tracer is no child, but the command names it.
                    own.update({status["TracerPid"]} - {"0"})
                    is_pawmark = status["Name"].startswith("pawmark")
                    peaks[process] = int(status["VmHWM"].split()[0]) if is_pawmark else 0
                except (OSError, KeyError):
                    own.discard(process)
            time.sleep(0.002)
        return sum(peaks.values()) * 1024 / 1e6


def compare(bench: Bench, variants: list[str], rounds: int) -> None:
    times: dict[str, list[float]] = {variant: [] for variant in variants}
    bench.time("plain")
    for number in range(rounds):
        turn = number % len(variants)
        for variant in variants[turn:] + variants[:turn]:
            times[variant].append(bench.time_afresh(variant))
        latest = "  ".join(f"{variant} {seconds[-1]:.2f}" for variant, seconds in times.items())
        print(f"round {number + 1}: {latest}", file=sys.stderr)
    print(f"{'':10}{'median s':>9}{'ratio':>8}  range of {rounds} ratios")
    for variant, seconds in times.items():
        ratios = [own / times["plain"][number] for number, own in enumerate(seconds)]
        medians = f"{statistics.median(seconds):9.2f}{statistics.median(ratios):8.3f}"
        print(f"{variant:10}{medians}  {min(ratios):.3f} to {max(ratios):.3f}")


def measure_own_costs(bench: Bench, tracers: list[str]) -> None:
    for tracer in tracers:
        print(f"Pawmark's peak memory, {tracer}: {bench.peak_megabytes(tracer):.0f} MB")
    # A first run can leave caches that the second one finds.
    bench.time(tracers[0])
    times = [bench.time(tracers[0], '"started":false') * 1000 for _ in range(UNCHANGED_ROUNDS)]
    print(f"Unchanged run: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", type=Path, help="a project's root, with no .pawmark in it")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", action="append", choices=VARIANTS[1:], help="beside plain")
    parser.add_argument("command", nargs="*", default=["pytest", "-q"])
    arguments = parser.parse_args()
    if arguments.project and (arguments.project / ".pawmark").exists():
        parser.error("the benchmark deletes .pawmark; move that project's records away first")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    variants = ["plain", *(arguments.only or VARIANTS[1:])]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.project or Path(folder, "suite"), arguments.command, Path(folder))
        if not arguments.project:
            suite.generate(bench.project)
        try:
            if arguments.rounds > 0:
                compare(bench, variants, arguments.rounds)
            if tracers := [it for it in variants if it in ("ebpf", "ptrace")]:
                measure_own_costs(bench, tracers)
        finally:
            bench.forget()


if __name__ == "__main__":
    main()
