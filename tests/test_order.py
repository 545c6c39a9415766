"""`run --order` and `run --budget`."""

import json

import node
import pytest
from harness import installed
from jvm import JUNIT_4, JUNIT_5, TESTNG, JvmProject, pom
from node import NodeProject
from test_ctest import scripts
from test_go import with_go


def sequence(project, flags="--order", code=0):
    assert project.run(flags=flags).code == code
    return " ".join(project.log.read_text().split())


def summary(result):
    return json.loads(result.err.splitlines()[-1])


def reads(*names, seconds=0):
    checks = "".join(f"; assert open('{name}.txt').read()" for name in names)
    return f"import time; time.sleep({seconds}){checks}"


def test_failures_lead_and_then_what_covers_most_of_the_change(suite):
    suite.write({"rate.txt": "1", "tax.txt": "1", "ok.txt": "1"})
    rate, tax = reads("rate", seconds=0.2), reads("tax", seconds=0.8)
    suite.tests(a=reads("rate", seconds=0.5), b=tax, c=rate, d=reads("ok"))
    suite.record("a b c d")
    suite.edit(": > ok.txt")
    suite.expect("d", code=1)
    suite.edit("echo 2 | tee rate.txt tax.txt ok.txt")
    assert sequence(suite) == "d c b a"
    suite.expect("")
    assert sequence(suite, "--all") == "a b c d"


def test_wide_fixtures_and_shared_files_keep_their_tests_together(project):
    wide = """
        import pytest, time
        @pytest.fixture(scope="module")
        def server():
            RAN(setup)
        def test_slow(server):
            RAN(slow); time.sleep(0.6)
        def test_quick(server):
            RAN(quick)
    """
    project.write({"test_wide.py": wide})
    project.tests(
        a="import time; time.sleep(1); open('note', 'w').write('x')",
        b="assert open('note').read(); os.remove('note')",
        c=reads(seconds=0.2),
    )
    project.record("a b c setup slow quick")
    done = sequence(project, "--all --order")
    assert ("setup quick slow" in done, "a b" in done, done.count("setup")) == (True, True, 1)


@pytest.mark.parametrize("flags", ["--order", "--order --all", "--budget 0.001ms"])
def test_a_failure_that_needs_its_forerunner_is_not_forgotten(project, flags):
    project.write({"mode.txt": "clean"})
    project.tests(
        a="sys.is_dirty = open('mode.txt').read() != 'clean'",
        b="assert not getattr(sys, 'is_dirty', False)",
    )
    project.record("a b")
    project.edit("echo dirty > mode.txt")
    project.expect("a b", flags="--all", code=1)
    assert sequence(project, flags).startswith("b")
    assert [sequence(project, flags, code=1) for _ in range(2)] == ["a b"] * 2


def test_a_new_test_stays_behind_one_that_writes(project):
    write = "import time; time.sleep(0.3); open('note', 'w').write('{}')"
    project.tests(a=write.format(1), c=reads(seconds=0))
    project.record("a c")
    project.tests(a=write.format(2), b="assert open('note').read() == '1'")
    assert sequence(project, code=1) == "a b"


def test_a_budget_keeps_what_it_leaves_out_due(project):
    project.write({"rate.txt": "1"})
    project.tests(a=reads("rate", seconds=2), b=reads("rate"), c=reads("rate"))
    project.record("a b c")
    project.edit("echo 2 > rate.txt")
    result = project.expect("b c", flags="--budget 1.5s")
    assert "the budget left out 1 test, still due:\n    test_a.py::test_a" in result.err
    left = summary(project.expect("", flags="--budget 1.5s --json"))
    assert (left["left_out_tests"], left["skipped"]) == (["test_a.py::test_a"], 2)
    project.expect("a")
    project.expect("")


def test_workers_agree_on_a_budget(project):
    project.command = "pytest -q -n2"
    project.tests(a=reads(seconds=2), b="", c="")
    project.record("a b c")
    project.expect("b c", flags="--all --budget 1.5s")


def test_a_budget_holds_time_for_a_failure_that_comes_late(project):
    line = "pawmark test {0} -- sh -c 'RAN({0}); sleep 1; cat rate.txt; {1}'\n"
    project.write({"all.sh": line.format("a", "true") + line.format("b", "false"), "rate.txt": ""})
    project.command = "sh all.sh"
    project.expect("a b", code=1)
    project.edit("echo 2 > rate.txt")
    project.expect("b", flags="--budget 1.99s", code=1)


@pytest.mark.parametrize("text", ["soon", "0", "1,5m"])
def test_a_bad_budget_runs_nothing(project, text):
    project.tests(a="")
    assert "as in 90s, 2m or 1h30m" in project.expect("", flags=f"--budget {text}", code=2).err


@pytest.mark.parametrize("runner", ["JEST_29", "VITEST_4", "MOCHA_10"])
def test_javascript(scratch, runner):
    project = NodeProject(scratch, getattr(node, runner))
    project.command += " --no-file-parallelism" * (project.runner.kind == "vitest")
    # Left alone, Jest and Vitest start with the slowest.
    wait = "await new Promise((done) => setTimeout(done, 1800));"
    project.tests(a=wait, b="")
    project.record("a b")
    assert sequence(project, "--all --order") == "b a"
    assert summary(project.expect("b", flags="--all --budget 1.7s --json"))["left_out"] == 1


@pytest.mark.parametrize(
    ("framework", "imports"),
    [
        (JUNIT_5, "org.junit.jupiter.api"),
        (JUNIT_4, "org.junit"),
        (TESTNG, "org.testng.annotations"),
    ],
    ids=["JUnit 5", "JUnit 4", "TestNG"],
)
def test_the_jvm(scratch, framework, imports):
    project = JvmProject(scratch)
    source = f"""import {imports}.Test; public class ShopTest {{
        @Test public void a() throws Exception {{ RAN(a) Thread.sleep(1500); }}
        @Test public void b() {{ RAN(b) }} }}"""
    project.lay_out({"pom.xml": pom(framework), "src/test/java/ShopTest.java": source})
    assert sequence(project, "") == "a b"
    assert sequence(project, "--all --order") == "b a"
    project.expect("b", flags="--all --budget 1.4s")
    report = (project.root / "target/surefire-reports/TEST-ShopTest.xml").read_text()
    assert "has changed" not in report


def test_a_runner_that_takes_no_order_still_obeys_a_budget(project):
    project.add_to_path(installed("cmake"))
    scripts(project, a="sleep 2", b="true")
    project.record("a b")
    assert "cannot be given an order" in project.expect("a b", flags="--all --order").err
    project.expect("b", flags="--all --budget 1.5s")


def test_go_says_why_a_package_did_not_run(project):
    with_go(project).command += " -v"
    project.record("cart door")
    project.edit("echo false > door/open.sh")
    assert "left out by the budget" in project.expect("", flags="--budget 0.001ms").out
    project.expect("door", code=1)
