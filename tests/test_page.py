"""The page of `pawmark serve` in Chromium. Set PAWMARK_SHOTS to a folder for screenshots."""

import os
import time
from xml.etree import ElementTree

from fleet import Fleet
from harness import REPOSITORY, TOOLS, cannot_run, installed
from reports import Reporter, module

HOSTILE = """=<img src=x onerror="document.title='taken'"> & #?%2 </a>"""
RECORDED = {"open home": [], "pay by card": ["pay"], "search": ["find"], "sort results": ["find"]}
NOTHING = {"passed": 0, "failed": 0, "inconclusive": 0, "skipped": {}, "reasons": {}, "causes": []}
STACK = f"java.lang.AssertionError: {HOSTILE}\n\tat shop.Checks.neverOversells(Checks.java:12)"
BINDINGS = [
    {"method": "shop.Cart#total", "test": "shop.Checks#addsUp", "instances": 0, **NOTHING},
    {
        "method": "shop.Stock#sell(shop.Item, int)",
        "test": "shop.Checks#neverOversells",
        "instances": 1,
        "passed": 1200,
        "failed": 3,
        "inconclusive": 1,
        "skipped": {"seen": 40_000, "torn": 7},
        "reasons": {"the test tried to write a file": 1},
        "causes": [
            {
                "cause": "3fa9c2d41b07",
                "message": HOSTILE,
                "stack": STACK,
                "count": 3,
                "has_state": True,
            }
        ],
    },
]


def test_a_tester_works_through_the_page(scratch):
    modules = TOOLS / "playwright" / "node_modules"
    if not modules.exists():
        cannot_run("Playwright is not installed; scripts/test installs it")
    with Fleet(scratch) as fleet:
        fleet.add_to_path(installed("node"))
        fleet.write({"shop/app.py": module("home", "pay", "find")})
        revision = fleet.commit()
        fleet.serve()
        shop = Reporter(fleet, "shop", revision, baggage=True)
        shop.origin["runtime"] = "python"
        fleet.api("/tests", tests=[{"name": name, "minutes": 5} for name in RECORDED])
        for name, functions in RECORDED.items():
            with fleet.testing(name, manual=True) as run:
                shop.hit("home", *functions, run=run)
        Reporter(fleet, "mail", revision).send(has_ended=True)
        for instance in "one", "two":
            fleet.api(f"/invivo/instances/{instance}", bindings=BINDINGS)

        variables = {
            "NODE_PATH": str(modules),
            "CHROMIUM": str(installed("chromium") / "chromium"),
            "COLLECTOR": fleet.collector.url,
            "TOKEN": fleet.token,
            "HOSTILE": HOSTILE,
            "PAWMARK_SHOTS": os.environ.get("PAWMARK_SHOTS", ""),
        }
        script = REPOSITORY / "tests" / "page.cjs"
        tester = fleet.start(f"exec node '{script}'", env={**fleet.env, **variables})
        deadline = time.monotonic() + 240
        while tester.poll() is None and time.monotonic() < deadline:
            shop.beat()
            time.sleep(0.25)
        assert fleet.finish(tester).code == 0

        run = fleet.settled()[HOSTILE]
        assert (run["verdict"], run["note"]) == ("passed", "works now")
        assert set(fleet.services()) == {"shop"}
        assert [(it["function"], it["about"]) for it in fleet.api("/pruning")["rules"]] == [
            ("home", ["search"])
        ]

        exported = scratch / "outside"
        cases = ElementTree.parse(exported / "retest.xml").iter("testcase")
        assert {case.get("name"): [it.tag for it in case] for case in cases} == {
            **{name: ["skipped"] for name in RECORDED},
            HOSTILE: ["failure"],
        }
        answer = fleet.send("/api/import", (exported / "retest.csv").read_bytes())
        assert answer == (200, b'{"added":0,"updated":5}')
