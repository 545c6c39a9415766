"""`pawmark minimize`, `gaps` and `census`, on traced tests and on those of services."""

import node
import pytest
from fleet import Fleet
from jvm import JUNIT_5, JvmProject, pom
from node import NodeProject
from reports import Reporter, module, otlp
from test_go import with_go

SHOP = """
    import functools

    RATE = 1

    def net(price):
        return price

    @functools.singledispatch
    def tax(price):
        return sum(map(lambda it: it * RATE, [price]))

    def refund(price):
        return -price
"""
GIT = "git -c user.name=Test -c user.email=test@example.com"


def commit(project):
    ignored = "printf '%s\\n' __pycache__ target node_modules > .git/info/exclude"
    project.edit(f"git init -qb main; {ignored}; git add -A; {GIT} commit -qm work")


def gaps(project, *more, kind="changes"):
    return [it["function"] or it["file"] for it in project.report("gaps", *more)[kind]]


@pytest.fixture
def shop(project):
    data = {f"tests/data/{name}": "{}" for name in ("used.json", "stale.json", "rows.csv")}
    project.write({"shop.py": SHOP, **data})
    project.tests(
        both="import shop, time; shop.net(1); shop.tax(1); time.sleep(0.5)",
        net="import shop; shop.net(1); open('tests/data/used.json')",
        tax="import shop; shop.tax(1); open('tests/data/rows.csv')",
    )
    commit(project)
    project.record("both net tax")
    return project


def test_minimize_names_who_covers_each_test_left_out(shop):
    advice = shop.report("minimize")
    [redundant] = advice["redundant"]
    assert redundant["name"] == "test_both.py::test_both"
    assert sorted(redundant["covered_by"]) == advice["kept"]
    assert "2 of 3 tests touch all" in shop.shell("pawmark minimize").out


def test_census_counts_extensions_and_pairs(shop):
    census = shop.report("census")
    tests = {it["extension"]: (it["kind"], it["tests"]) for it in census["extensions"]}
    assert [tests[it] for it in ("py", "json", "csv")] == [("gpl", 3), ("dsl", 1), ("non-code", 1)]
    assert {"languages": ["Python", "JSON"], "tests": 1} in census["pairs"]
    assert "Python and JSON" in shop.shell("pawmark census").out


def test_a_change_is_a_gap_until_a_test_has_run_it(shop):
    shop.edit(
        "git checkout -qb work; sed -i 's/it \\* RATE/RATE * it/; s/-price/0 - price/' shop.py"
    )
    shop.write({"new.py": "X = 1", "README.md": "Hello", "tests/data/used.json": "[]"})
    assert gaps(shop) == ["new.py", "tax", "refund", "tests/data/used.json"]
    assert shop.run().code == 0
    commit(shop)
    assert gaps(shop) == ["new.py", "refund"]
    assert gaps(shop, "--since", "HEAD") == []
    assert shop.report("gaps")["fixtures"] == ["tests/data/stale.json"]
    lines = ["", "--fail", "--fail --exclude '*.py'", "--fail fixtures", "--since nowhere"]
    assert [shop.shell(f"pawmark gaps {it}").code for it in lines] == [0, 1, 0, 1, 2]
    assert "shop.py:12  refund" in shop.shell("pawmark gaps").out


def test_a_changed_constant_is_a_gap_of_its_file(shop):
    shop.edit("sed -i 's/RATE = 1/RATE = 2/' shop.py")
    assert gaps(shop) == ["shop.py"]
    assert shop.run().code == 0
    assert gaps(shop) == []


def test_a_function_that_has_run_does_not_vouch_for_a_later_edit_of_the_top_level(shop):
    shop.edit("sed -i 's/it \\* RATE/RATE * it/' shop.py")
    assert (shop.run().code, gaps(shop)) == (0, [])
    shop.edit("sed -i 's|RATE = 1|RATE = 1 / 0|' shop.py")
    assert gaps(shop) == ["shop.py"]
    assert "give them with --production" in shop.shell("pawmark gaps --fail production").err


@pytest.mark.parametrize("command", ["flaky", "minimize", "gaps", "census", "report"])
def test_without_records_each_says_how_to_start(project, command):
    result = project.shell(f"pawmark {command}")
    assert (result.code, "start with `pawmark run" in result.err) == (2, True)


def test_gaps_on_the_jvm_do_not_trust_an_old_build(scratch):
    project = JvmProject(scratch)
    source = """package shop; public class Cart {
        static int net(int price) { return <<price|price + 0>>; }
        static int net(long price) { return <<0|1>>; }
    }"""
    test = """package shop; class CartTest {
        @org.junit.jupiter.api.Test void net() throws Exception {
        RAN(net) Cart.net(1); Cart.class.getResourceAsStream("/used.xml").read(); } }"""
    resources = {f"src/test/resources/{it}.xml": "<a/>" for it in ("used", "stale")}
    files = {"src/main/java/shop/Cart.java": source, "src/test/java/shop/CartTest.java": test}
    project.lay_out({"pom.xml": pom(JUNIT_5), **files, **resources})
    commit(project)
    project.expect("net")
    project.apply()
    assert [it["line"] for it in project.report("gaps")["changes"]] == [2, 3]
    assert project.run().code == 0
    found = project.report("gaps")
    assert [it["line"] for it in found["changes"]] == [3]
    assert found["fixtures"] == ["src/test/resources/stale.xml"]
    assert project.report("census")["pairs"] == [{"languages": ["Java", "XML"], "tests": 1}]


def test_gaps_in_javascript(scratch):
    project = NodeProject(scratch, node.MOCHA_12)
    project.modules({"lib.js": "export const f = () => 1;\nexport function g() {\n return 1;\n}"})
    project.tests('import * as lib from "./lib.js";', a="lib.f();")
    commit(project)
    project.edit("sed -i 's/1/2/' lib.js")
    project.expect("a")
    assert gaps(project) == ["g"]


def test_compiled_sources_are_not_called_gaps(project):
    commit(with_go(project))
    project.expect("cart door")
    project.edit("sed -i 's/net \\* 2/net + net/' cart/cart.go")
    assert gaps(project) == ["cart/cart.go"]
    assert project.run().code == 0
    assert (gaps(project), project.report("gaps")["built"]) == ([], ["cart/cart.go"])


@pytest.fixture
def fleet(scratch):
    with Fleet(scratch) as fleet:
        fleet.write({"shop/app.py": module("pay", "find", "refund")})
        revision = fleet.commit()
        fleet.serve()
        fleet.shop = Reporter(fleet, "shop", revision, baggage=True)
        tests = {"all": (9, ["pay", "find"]), "pay": (2, ["pay"]), "find": (1, ["find"])}
        fleet.api("/tests", tests=[{"name": it, "minutes": tests[it][0]} for it in tests])
        for name, (_, functions) in tests.items():
            with fleet.testing(name, manual=True) as run:
                fleet.shop.hit(*functions, run=run)
        fleet.shop.beat()
        yield fleet


def test_manual_tests_are_ordered_and_minimised(fleet):
    assert fleet.report("minimize")["kept"] == ["pay", "find"]
    fleet.edit("sed -i 's/ 1/ 2/' shop/app.py")
    tests = fleet.report("manual", "retest", "--budget", "5m")["tests"]
    assert [(it["name"], it["code"]) for it in tests] == [
        ("find", "changed"),
        ("pay", "changed"),
        ("all", "budget"),
    ]
    assert "and still due:\n  all" in fleet.manual("retest", "--budget", "5m").out


def test_a_manual_test_closes_a_gap_and_production_shows_one(fleet):
    live = Reporter(fleet, "shop", fleet.commit())
    reports = fleet.scratch / "outside/live.jsonl"
    reports.write_bytes(otlp(live.hits("pay", "refund")) + b"\n")
    live.send(has_ended=True)
    assert gaps(fleet, "--production", str(reports), kind="production") == ["refund"]
    assert "holds no reports" in fleet.shell("pawmark gaps --production shop").err

    fleet.edit("sed -i 's/ 1/ 2/' shop/app.py")
    shop = Reporter(fleet, "shop", fleet.commit(), baggage=True)
    with fleet.testing("pay", manual=True) as run:
        shop.hit("pay", run=run)
    assert gaps(fleet) == ["find", "refund"]


def test_a_test_of_services_can_be_flaky(fleet):
    cart = {"file": "/var/shop/cart.json"}
    with fleet.testing("find", manual=True) as run:
        fleet.shop.hit({"kind": "write", **cart}, run=run)
    run = fleet.begin("pay", manual=True)
    fleet.shop.hit({"kind": "read", **cart}, run=run)
    fleet.end(run, "failed")
    findings = fleet.report("flaky")
    assert [(it["name"], it["cause"], it["suspects"]) for it in findings["flaky"]] == [
        ("pay", "file", ["find"])
    ]
    assert findings["failures"] == [{"name": "pay", "changed": []}]
