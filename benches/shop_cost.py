"""Measures the shop's start-up and its tests, with and without Pawmark and OpenTelemetry.

Each round runs every variant once, in an order that rotates. A variant with Pawmark is divided by
that round's time without it, and the others by the time with neither.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from shop_copy import Shop

# The whole suite is one test, so the browser is not watched.
SERVICES_ONLY = "socket, services only"
STRATEGIES = {
    SERVICES_ONLY: {},
    "socket": {},
    "socket, by class": {"PAWMARK_GRANULARITY": "class"},
    "socket, one by one": {"PAWMARK_ONE_BY_ONE": "1"},
    "file": {"PAWMARK_EXPORT": "file"},
    "file, one by one": {"PAWMARK_EXPORT": "file", "PAWMARK_ONE_BY_ONE": "1"},
    "memory": {"PAWMARK_EXPORT": "memory"},
}
NONE = "none"
DRIVERS = {NONE: [], SERVICES_ONLY: ["pawmark", "test", "all", "--services", "--"]}
DRIVER = ["pawmark", "run", "--services", "--"]
# Without OpenTelemetry, one start is too short to be timed alone.
QUICK_STARTS = 5


def measure(shop: Shop, has_telemetry: bool, strategy: str) -> tuple[float, float]:
    variables = STRATEGIES.get(strategy, {"SHOP_PLAIN": "1"})
    starts, count = [], 1 if has_telemetry else QUICK_STARTS
    for turn in range(count):
        shutil.rmtree(shop.root / ".pawmark", ignore_errors=True)
        with shop.running(SHOP_TELEMETRY="1" if has_telemetry else "", **variables) as start_up:
            starts.append(start_up)
            if turn == count - 1:
                run = shop.test(DRIVERS.get(strategy, DRIVER), [])
    if run.failed or not run.passed:
        sys.exit(f"with {strategy}, these failed: {run.failed}")
    records = 1 if strategy == SERVICES_ONLY else len(run.passed)
    if strategy != NONE and shop.manual("retest")["skipped"] != records:
        sys.exit(f"with {strategy}, not every test has a complete record")
    return statistics.median(starts), run.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("strategies", nargs="*", help=f"some of: {'; '.join(STRATEGIES)}")
    arguments = parser.parse_args()
    strategies = [NONE, *(arguments.strategies or STRATEGIES)]
    variants = [(telemetry, it) for telemetry in (False, True) for it in strategies]
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        shop = Shop(Path(folder, "shop"))
        # This warms the caches.
        measure(shop, True, "socket")
        for turn in range(arguments.rounds):
            first = turn * len(variants) // arguments.rounds
            for variant in variants[first:] + variants[:first]:
                times[variant].append(measure(shop, *variant))
                print(variant, times[variant][-1], file=sys.stderr)
    print("| OpenTelemetry | Pawmark | Start-up, s | Ratio | Tests, s | Ratio |")
    for telemetry, strategy in variants:
        own, base = times[telemetry, strategy], times[telemetry and strategy != NONE, NONE]
        cells = ["yes" if telemetry else "no", strategy]
        for phase in range(2):
            ratios = [one[phase] / other[phase] for one, other in zip(own, base)]
            cells.append(f"{statistics.median(it[phase] for it in own):.2f}")
            cells.append(
                f"{statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
            )
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
