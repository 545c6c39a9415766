"""Records the shop's tests once, and selects for each of 12 changes.

A full run without Pawmark shows which tests a change breaks. Every proposal is made a rule.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from shop_copy import Shop

CATALOG = "catalog/src/shop/catalog"
# What it is, the file, the old text and the new.
CHANGES = [
    ("Home page: a heading", "web/client/home.mjs", "This week's offers", "On offer"),
    ("Home page: the offers", f"{CATALOG}/Catalog.java", "percentOff() > 0", "percentOff() > 10"),
    ("Search: no results", "web/client/search.mjs", "Nothing found", "No results"),
    (
        "Search: the order",
        f"{CATALOG}/Catalog.java",
        "(Product::price)",
        "(Product::cents).reversed()",
    ),
    ("Reviews: the mean", f"{CATALOG}/Reviews.java", ".average()", ".max()"),
    ("A row of the products", "catalog/resources/products.csv", "150,0,0", "150,9,0"),
    ("Cart: a coupon", "orders/src/Prices.kt", '"PUPPY" -> 10', '"PUPPY" -> 15'),
    ("Cart: a product's look-up", "orders/src/Prices.kt", "grams.toInt()", "grams.toInt() + 900"),
    ("Checkout: the thanks", "web/client/checkout.mjs", "Thank you for order", "We have order"),
    ("Shipping: the postage", "shipping/rates.py", "grams // 1000", "-(-grams // 1000)"),
    ("Shipping: a table of rates", "shipping/rates.json", '"days": 5', '"days": 4'),
    ("Gateway: a header", "web/server.cjs", "port, path", "port, headers: { via: 'shop' }, path"),
]
MODES = {
    "By class": ["--granularity", "class", "--no-prune"],
    "By method": ["--no-prune"],
    "Pruned": [],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--telemetry", action="store_true", help="record with OpenTelemetry")
    telemetry = "1" if parser.parse_args().telemetry else ""
    with tempfile.TemporaryDirectory() as folder:
        shop = Shop(Path(folder, "shop"))
        with shop.running(SHOP_TELEMETRY=telemetry):
            first = shop.test(["pawmark", "run", "--services", "--"], [])
        rules = shop.manual("prune", "--accept")["rules"]
        if first.failed or shop.manual("retest")["skipped"] != len(first.passed):
            sys.exit(f"not every test has a complete record: {shop.manual('retest')}")
        print(f"{len(first.passed)} tests, {len(rules)} rules\n")
        print("| Change | Breaks |", " | ".join(MODES), "|")
        shares: dict[str, list[float]] = {mode: [] for mode in MODES}
        savings: dict[str, list[float]] = {mode: [] for mode in MODES}
        for name, path, old, new in CHANGES:
            file = shop.root / path
            text = file.read_text()
            if text.count(old) != 1:
                sys.exit(f"{path} does not hold `{old}` once")
            file.write_text(text.replace(old, new))
            with shop.running(SHOP_PLAIN="1"):
                broken = shop.test([], ["--workers=2"]).failed
            cells = []
            for mode, flags in MODES.items():
                selection = shop.manual("retest", *flags)
                due = {test["name"] for test in selection["tests"] if test["runs"]}
                shares[mode].append(len(due) / len(first.passed))
                savings[mode].append(selection["saved_seconds"] / selection["total_seconds"])
                missed = f", misses {len(broken - due)}" if broken - due else ""
                cells.append(f"{shares[mode][-1]:.0%}{missed}")
            print(f"| {name} | {len(broken)} |", " | ".join(cells), "|", flush=True)
            file.write_text(text)
        for name, values in ("Mean", shares), ("Time saved", savings):
            means = [f"{statistics.mean(it):.0%}" for it in values.values()]
            print(f"| {name} | |", " | ".join(means), "|")


if __name__ == "__main__":
    main()
