"""Repeats the experiments of the Groucho paper, and measures a call, a pause and the safety.

Each round runs every variant once, in an order that rotates. `java` and `javac` come from PATH.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from maven import PAWMARK

HERE = Path(__file__).resolve().parent
# The number of threads, and the probability.
VARIANTS = [(5, 1e-4), (100, 1e-4), *((30, 10.0**power) for power in range(-5, 0))]
PRIORITIES = [
    "-XX:-PrintWarnings",
    "-XX:ThreadPriorityPolicy=1",
    "-XX:JavaPriority1_To_OSPriority=19",
]
UNLIMITED = ["--probability", "1", "--budget", "1"]


def live(flags: list[str], words: list[str]) -> tuple[str, list[Any]]:
    """What the program printed, and the verdicts."""
    shutil.rmtree(".pawmark", ignore_errors=True)
    line = [PAWMARK, "invivo", *flags, "--", "java", *words]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    print(*(it for it in done.stderr.splitlines(True) if it.startswith("heap")), sep="", end="")
    path = Path(".pawmark/invivo/verdicts.jsonl")
    lines = path.read_text().splitlines() if path.exists() else []
    return done.stdout, [json.loads(it) for it in lines]


def plain(words: list[str]) -> str:
    return subprocess.check_output(["java", *words], text=True)


def compare(own: list[float], base: list[float]) -> tuple[float, float]:
    """The two-sided p of Wilcoxon's rank-sum test, by its normal approximation, and A12."""
    wins, pairs = sum((a > b) + (a == b) / 2 for a in own for b in base), len(own) * len(base)
    deviation = math.sqrt(pairs * (len(own) + len(base) + 1) / 12)
    z = max(abs(wins - pairs / 2) - 0.5, 0) / deviation
    return math.erfc(z / math.sqrt(2)), wins / pairs


def throughput(rounds: int, warm_up: int, millis: int, chosen: list[tuple[int, float]]) -> None:
    variants = sorted([*chosen, *{(threads, 0.0) for threads, _ in chosen}])
    served, tests = defaultdict(list), Counter[tuple[int, float]]()
    for turn in range(rounds):
        first = turn % len(variants)
        for threads, chance in variants[first:] + variants[:first]:
            words = ["Load", "throughput", str(threads), str(warm_up), str(millis)]
            out, verdicts = (
                live(["--probability", str(chance)], words) if chance else (plain(words), [])
            )
            served[threads, chance].append(float(out))
            tests[threads, chance] += sum(it["verdict"] == "passed" for it in verdicts)
    print("| Threads | Probability | Tests run | Throughput | p | A12 |")
    for threads, chance in chosen:
        own, base = served[threads, chance], served[threads, 0.0]
        ratios = [one / other for one, other in zip(own, base)]
        spread = f"{statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
        p, effect = compare(own, base)
        cells = [
            threads,
            f"{chance:g}",
            tests[threads, chance],
            spread,
            f"{p:.2f}",
            f"{effect:.2f}",
        ]
        print("|", " | ".join(map(str, cells)), "|")


def costs() -> None:
    print(f"A call: {float(live(['--probability', '1e-9'], ['Load', 'call'])[0]):.2f} ns")
    verdicts = live(UNLIMITED, ["Load", "pause"])[1]
    pauses = sorted(it["pause_micros"] for it in verdicts)
    middle, late = statistics.median(pauses), pauses[len(pauses) * 99 // 100]
    objects = verdicts[-1]["objects"]
    print(f"{len(pauses)} pauses of {objects} objects: median {middle} us, 99% within {late}")


def safety(activations: int, options: list[str]) -> None:
    wrecked, verdicts = live(
        UNLIMITED, [*PRIORITIES, "-Xlog:gc=off", *options, "Bank", "verdicts", str(activations)]
    )
    print(Counter(it.get("reason", it["verdict"]) for it in verdicts).most_common())
    rounds = wrecked.split()[0]
    if plain(["Bank", "rounds", rounds]) != wrecked:
        sys.exit("production's results differ")
    calls = sum(map(int, rounds.split(",")))
    print(f"After {len(verdicts)} activations in {calls} calls, the results are the same.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=["throughput", "costs", "safety"])
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--millis", type=int, default=1500, help="of each run's measurement")
    parser.add_argument("--warm-up", type=int, default=3000, help="milliseconds before that")
    parser.add_argument("--only", nargs=2, type=float, action="append", help="threads, probability")
    parser.add_argument("--activations", type=int, default=10_000)
    parser.add_argument("--collector", default="G1", help="or Z")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # Alike states are tested too, and the test of safety waits for any pause.
        limits = "max-pause-ms = 60000\ntimeout-ms = 60000" * (arguments.experiment == "safety")
        Path("pawmark.toml").write_text(f"[invivo]\nnovel = false\n{limits}\n")
        sources = [*HERE.glob("invivo/*.java"), *HERE.parent.glob("tests/invivo/*.java")]
        subprocess.run([PAWMARK, "invivo", "api"], check=True, stdout=subprocess.DEVNULL)
        subprocess.run(["javac", "-cp", "pawmark-invivo.jar", "-d", ".", *sources], check=True)
        if arguments.experiment == "throughput":
            chosen = [(int(threads), chance) for threads, chance in arguments.only or VARIANTS]
            throughput(arguments.rounds, arguments.warm_up, arguments.millis, chosen)
        elif arguments.experiment == "costs":
            costs()
        else:
            safety(arguments.activations, [f"-XX:+Use{arguments.collector}GC"])


if __name__ == "__main__":
    main()
