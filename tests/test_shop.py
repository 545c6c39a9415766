"""examples/shop, with real Chromium and the stock OpenTelemetry of Java, Python and Node.js."""

import shutil

from fleet import Fleet, free_port
from harness import REPOSITORY, cannot_run, installed, wait_until

EXAMPLE = REPOSITORY / "examples" / "shop"
# Each with a function that it alone runs.
TESTS = {
    "sorts by price": "cheapestFirst",
    "takes a review": "Reviews.add",
    "takes a coupon": "discountFor",
    "tracks the parcel": "track",
}

# No test goes beyond the home page until all four are there.
MEETING = """
  const [fs, folder] = [process.getBuiltinModule("fs"), process.env.OUTSIDE];
  fs.mkdirSync(`${folder}/${test.info().testId}`, { recursive: true });
  await expect.poll(() => fs.readdirSync(folder).length).toBe(4);
"""


def run(fleet, workers):
    """By test: its own functions, and all of them."""
    tests = f"node_modules/.bin/playwright test --workers {workers} -g '{'|'.join(TESTS)}'"
    assert "ran 4 tests" in fleet.shell(f"pawmark run --services --all -- {tests}").err
    found = {}
    for name in fleet.settled():
        functions = fleet.footprint(name)["functions"]
        own = {(it["service"], it["name"]) for it in functions if not it["inherited"]}
        found[name] = own, {(it["service"], it["name"]) for it in functions}
    return found


def test_concurrent_tests_get_the_footprints_that_they_get_alone(scratch):
    if not (EXAMPLE / "build" / "orders.jar").exists():
        cannot_run("scripts/test builds the shop only where micromamba brings Kotlin")
    with Fleet(scratch) as fleet:
        for program in "java", "node", "chromium":
            fleet.env["PATH"] += f":{installed(program)}"
        left_out = shutil.ignore_patterns("node_modules", ".pawmark")
        shutil.copytree(EXAMPLE, fleet.root, ignore=left_out, dirs_exist_ok=True)
        (fleet.root / "node_modules").symlink_to(EXAMPLE / "node_modules")
        steps, welcome = fleet.root / "tests/steps.mjs", 'await sees(page, "Welcome");'
        steps.write_text(steps.read_text().replace(welcome, welcome + MEETING))
        fleet.env["SHOP_PATIENCE"] = "60"
        fleet.commit()
        collector = fleet.serve()
        collector.stop()
        names = ["web", "catalog", "orders", "shipping"]
        fleet.env.update({f"{name.upper()}_PORT": str(free_port()) for name in names})
        variables = {"SHOP_TELEMETRY": "1", "COLLECTOR_PORT": str(collector.port)}
        shop = fleet.launch("./start", collector.port, **variables)
        wait_until(lambda: "The shop is at" in shop.log.read_text())

        together, runs = run(fleet, 4), fleet.settled().values()
        assert max(it["began"] for it in runs) < min(it["ended"] for it in runs)
        assert all(it["baggage"] for it in fleet.services().values())
        alone = run(fleet, 1)
        for name, (own, everything) in together.items():
            assert own <= alone[name][1]
            assert alone[name][0] <= everything
            for title, function in TESTS.items():
                assert any(function in it for _, it in everything) == name.endswith(title)
        (parcel,) = (name for name in together if name.endswith("tracks the parcel"))
        assert {service for service, _ in together[parcel][0]} == {*names, "browser"}

        (coupon,) = fleet.due_after("orders/src/Prices.kt", '"PUPPY" -> 10', '"PUPPY" -> 15')
        assert coupon.endswith("takes a coupon")
        assert fleet.due_after("web/client/checkout.mjs", "Thank you", "Thanks") == {parcel}
