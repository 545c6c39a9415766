"""What users of other selectors have reported as wrongly skipped, by the name of each report.

Other files have the rest:

testmon#50        test_behaviour.py::test_unfinished_tests_stay_due
testmon#114       test_ci.py::test_a_shadow_runs_all_and_names_what_would_be_missed
go#30313          test_go.py::test_a_package_runs_when_its_binary_or_a_childs_file_changes
go#23799          test_inputs.py::test_a_peer_outside_the_run_keeps_it_due_unless_trusted
go#26790          test_inputs.py::test_an_edit_during_the_run_spoils_the_record
jest#11774        test_jest.py::test_set_up_counts_for_all
playwright#41242  test_vitest.py::test_configuration_plugins_and_set_up
starts#59         test_jvm_runners.py::test_an_edit_selects_what_it_reaches_and_a_failure_stays
azure#7539        test_insight.py::test_a_change_is_a_gap_until_a_test_has_run_it
phpunit-tia PR 5  test_pytest.py::test_filters_leave_other_records_alone
"""

import node
import pytest
from harness import wait_until
from node import NodeProject
from remotes import another_checkout
from test_go import package, with_go

LIBRARY = "sys.path.append('{}'); import lib; assert lib.f() == 1"
F = "def f(): return 1"
FIXTURE = "import pytest\n@pytest.fixture(scope='{}')\ndef rate(): return {}"
USER = "def test_{0}(rate):\n    RAN({0}); assert rate == 1\n"

# The test `a`, other files, and the file in which a 1 becomes a 2.
PYTEST = {
    "testmon#191": ("import m; assert m.C.X == 1", {"m.py": "class C:\n    X = 1"}, "m.py"),
    "testmon#192": (
        "import m, multiprocessing as p; assert p.get_context('spawn').Pool(1).apply(m.f) == 1",
        {"m.py": F},
        "m.py",
    ),
    "testmon#178": ("import json; assert json.load(open('d')) == 1", {"d": "1"}, "d"),
    "testmon#17": (
        "",
        {"conftest.py": FIXTURE.format("function", 1), "test_a.py": USER.format("a")},
        "conftest.py",
    ),
    "testmon#206": (LIBRARY.format("venv/src"), {"venv/src/lib.py": F}, "venv/src/lib.py"),
    "testmon#159": (
        LIBRARY.format("../outside/site-packages"),
        {"../outside/site-packages/lib.py": F},
        "../outside/site-packages/lib.py",
    ),
    "datadog-ci-rb PR 262": (
        "",
        {
            "conftest.py": FIXTURE.format("session", "int(open('d').read())"),
            "test_0.py": "def test_first(rate): pass",
            "test_a.py": USER.format("a"),
            "d": "1",
        },
        "d",
    ),
}


@pytest.mark.parametrize("report", PYTEST)
def test_pytest(project, report):
    body, files, edited = PYTEST[report]
    project.tests(a=body)
    project.write(files)
    project.record("a")
    project.edit(f"sed -i 's/1$/20/' {edited}")
    project.expect("a", code=1)


def test_testmon_12_declared_inputs_and_204_unknown_tests(project):
    project.write({"pawmark.toml": "[[inputs]]\ntests = ['*_a']\npaths = ['d']", "d": ""})
    project.tests(a="pass", b="pass")
    project.expect("a", "pytest -q test_a.py")
    project.expect("b")
    project.edit("echo > d")
    project.expect("a")


def test_testmon_161_a_failure_is_tried_again(project):
    project.tests(a="assert os.nice(0) < 19")
    assert project.shell(f"nice -n 39 {project.line()}").code == 1
    project.expect("a")


def test_pest_1861_and_bazel_485_configuration_and_flags(project):
    project.tests(a="import warnings; warnings.warn('old')")
    project.record("a")
    project.expect("a", "pytest -q -W error", code=1)
    project.write({"pytest.ini": "[pytest]\nfilterwarnings = error"})
    project.expect("a", code=1)


def test_bazel_3360_and_pest_1856_an_edit_during_the_run_is_not_pushed_as_tested(project):
    project.env["PAWMARK_REMOTE"] = str(project.scratch / "remote")
    wait = "until [ -e /dev/shm/$0 ]; do sleep 0.01; done; rm /dev/shm/$0"
    project.write({"d": "1\n", "a.sh": f"read it < d; RAN(a)\nsh -c '{wait}' $GATE; [ $it = 1 ]"})
    project.env["GATE"], project.command = project.scratch.name, "sh a.sh"
    run = project.start(project.line())
    wait_until(project.log.read_text)
    project.edit("echo 2 > d; touch /dev/shm/$GATE")
    assert project.finish(run).code == 0
    project.edit("touch /dev/shm/$GATE")
    another_checkout(project, "clone").expect("a", code=1)


def test_bazel_3362_always_run_beats_the_remote(project):
    project.env["PAWMARK_REMOTE"] = str(project.scratch / "remote")
    project.tests(a="pass", b="pass")
    project.expect("a b")
    project.write({"pawmark.toml": "always-run = ['*_a']"})
    another_checkout(project, "clone").expect("a")


def test_go_22929_data_elsewhere_69203_the_toolchain_and_vite_task_587_static_binaries(project):
    reads = 'if _, err := os.Stat("../../outside/d"); err != nil { t.Fail() }'
    with_go(project).write({"door/door_test.go": package("door", reads), "../outside/d": ""})
    project.record("cart door")
    project.env["GODEBUG"] = "panicnil=1"
    project.expect("cart door")
    project.edit("rm $OUTSIDE/d")
    project.expect("door", code=1)


@pytest.mark.parametrize("runner", [node.JEST_29, node.VITEST_4], ids=["jest", "vitest"])
def test_javascript(scratch, runner):
    project = NodeProject(scratch, runner)
    project.modules({"lib.js": "export const one = 1;"})
    project.write({"q.sql": "1", "sub/node_modules/dep/index.js": "exports.one = 1;"})
    project.write({"sub/node_modules/dep/package.json": "{}"})
    project.modules({"sub/use.js": 'import dep from "dep";\nexport const one = dep.one;'})
    project.tests('import * as lib from "./lib.js";', gone="assert.equal(lib.one, 1);")
    project.tests('import * as use from "./sub/use.js";', package="assert.equal(use.one, 1);")
    project.tests(data='assert.equal(fs.readFileSync("q.sql"), 1);', own="assert.equal(1, 1);")
    project.record("data gone own package")
    reports = {
        "jest#8702, vitest#1592": "sed -i s/1/2/ sub/node_modules/dep/index.js",
        "jest#1758, vitest#3378": "echo 2 > q.sql",
        "vitest#1113": "sed -i 's/1, 1/1, 2/' own.test.js",
        "jest#7436": "rm lib.js",
    }
    project.edit("; ".join(reports.values()))
    result = project.expect("data own package", code=1)
    assert "ran 4 tests (4 failed)" in result.err
