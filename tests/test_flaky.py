"""`pawmark flaky`."""

import planted
import pytest


def short(name):
    return name.rpartition("::test_")[2]


def flaky(project, *more):
    return {short(it["name"]): it for it in project.report("flaky", *more)["flaky"]}


def failures(project):
    return {short(it["name"]): it["changed"] for it in project.report("flaky")["failures"]}


def test_each_planted_cause_is_named_and_no_stable_test_is_accused(traced):
    is_bad = False
    with planted.peer(lambda: b"bad" if is_bad else b"good") as port:
        planted.plant(traced, port)
        assert planted.run(traced, is_bad).code == 0
        is_bad = True
        assert "12 failed, 105 passed" in planted.run(traced, is_bad).out
        # Stable tests fail too, for edits that are then taken back.
        is_bad = False
        traced.edit("sed -i 's/return n/return -1/' shop.py; echo false > check.sh; rm data/1.txt")
        traced.edit("echo bad > data/11.txt; mkdir -p missing/9")
        assert "23 failed" in planted.run(traced, is_bad).out
        changed = failures(traced)
        traced.edit("sed -i 's/return -1/return n/' shop.py; printf true > check.sh; rm -r missing")
        traced.edit("printf good | tee data/1.txt data/11.txt")
        assert planted.run(traced, is_bad).code == 0

    found = flaky(traced)
    assert {name: it["cause"] for name, it in found.items()} == {
        name: cause for name, (cause, _, _) in planted.FLAKY.items()
    }
    for name, (cause, named, _) in planted.FLAKY.items():
        assert named in found[name]["evidence"]
        assert [*map(short, found[name]["suspects"])] == [named] * (cause in ("file", "port"))
    assert changed["stable_0"][0] == "the function total in shop.py"
    assert [changed[f"stable_{n}"][0] for n in (1, 7, 11)] == [
        "data/1.txt",
        "check.sh",
        "data/11.txt",
    ]


@pytest.mark.parametrize(
    "edit",
    [
        "echo 'def f(:' > lib.py",
        "echo 'def g(): pass' > lib.py",
        "echo 'raise KeyError' >> lib.py",
        "rm lib.py",
        "echo 'def f(): return 2' > $OUTSIDE/base.py",
    ],
)
def test_an_edit_or_an_upgrade_is_no_flakiness(project, edit):
    project.write({"lib.py": "def f():\n    import base\n    return base.f()\n"})
    project.edit("echo 'def f(): return 1 + 0' > $OUTSIDE/base.py")
    project.tests(a="sys.path.append(os.environ['OUTSIDE']); import lib; assert lib.f() == 1")
    project.record("a")
    project.edit(edit)
    assert "has passed with the same" not in project.expect("a", code=1).err
    assert (flaky(project), bool(failures(project)["a"])) == ({}, True)


def test_confirm_finds_an_order_and_hides_no_failure(project):
    project.tests(a="", b="sys.is_dirty = True", c="assert not hasattr(sys, 'is_dirty')")
    project.expect("a c", "pytest -q test_a.py test_c.py")
    assert "`pawmark flaky` looks" in project.expect("a b c", flags="--all", code=1).err
    assert flaky(project)["c"]["evidence"] == "it failed only after test_b.py::test_b"

    result = project.shell("pawmark flaky --confirm --times 2 test_c")
    assert (result.code, result.ran) == (1, ["b", "b", "c", "c", "c", "c"])
    assert "its outcome depends on the tests before it" in result.out
    assert "after test_b.py::test_b: passed 0, failed 2" in result.out
    project.expect("a b c", code=1)


def test_a_test_that_needs_its_forerunner_is_told_so(project):
    project.tests(a="import time; time.sleep(0.3); sys.is_ready = True", b="assert sys.is_ready")
    project.record("a b")
    project.expect("a b", flags="--all --order", code=1)
    assert flaky(project)["b"]["evidence"] == "it passed only after test_a.py::test_a"
    answer = project.report("flaky", "--confirm", "--times", "1", "test_a", "test_b")
    assert [it["verdict"] for it in answer["confirmations"]] == ["order", "passes"]


def test_an_edit_is_told_from_what_a_test_left(project):
    project.tests(a="assert open('data').read() == '1'", b="open('data', 'w').write('2')")
    project.expect("b", "pytest -q test_b.py")
    for content, code in (1, 0), (3, 1):
        project.edit(f"printf {content} > data")
        project.expect("a", "pytest -q test_a.py", code=code)
    assert (flaky(project), failures(project)) == ({}, {"a": ["data"]})
    project.expect("b", "pytest -q test_b.py", "--all")
    project.expect("a", "pytest -q test_a.py", code=1)
    assert flaky(project)["a"]["evidence"] == "it uses data, which test_b.py::test_b writes"


def test_a_whole_command_can_be_flaky(project):
    project.write({"sub/check.sh": "RAN(check)\n[ $(nice) != 19 ]"})
    line = "cd sub; nice -n {} pawmark test --all check -- sh check.sh"
    assert [project.shell(line.format(it)).code for it in (0, 39)] == [0, 1]
    [confirmation] = project.report("flaky", "--confirm")["confirmations"]
    assert (confirmation["verdict"], confirmation["alone"]) == (
        "passes",
        {"passed": 3, "failed": 0},
    )
    assert failures(project) == {"check": []}
    assert "no recorded test is called `chek`" in project.shell("pawmark flaky chek").err
