"""`status`, `why`, `export`, `import`, `doctor` and `pawmark.toml`."""

import json
import shutil

import pytest
from harness import REPOSITORY


@pytest.fixture
def recorded(project):
    project.tests(a="pass", b="import rates; open('run.log').read(); os.path.exists('absent')")
    project.write({"rates.py": "open('data/rate.txt').read()", "data/rate.txt": "5", "run.log": ""})
    project.record("a b")
    return project


def test_status_tells_what_the_next_run_does(recorded):
    assert recorded.report("status")["due"] == 0
    recorded.edit("echo 6 > data/rate.txt")
    status = recorded.report("status")
    due = [(test["name"], test["reason"]) for test in status["tests"] if test["runs"]]
    assert due == [("test_b.py::test_b", "data/rate.txt changed")]
    assert (
        "test_b.py::test_b: data/rate.txt changed" in recorded.shell("cd data; pawmark status").out
    )
    assert recorded.report("status", "--", "true")["tests"][0]["code"] == "new"
    summary = json.loads(recorded.expect("b", flags="--json").err)
    assert (summary["ran"], summary["skipped"], summary["reasons"][0]["code"]) == (1, 1, "changed")


def test_why_names_the_input_and_the_way_to_it(recorded):
    assert "would be skipped" in recorded.shell("pawmark why test_b").out
    recorded.edit("rm data/rate.txt")
    (test,) = recorded.report("why", "test_b.py::test_b")["tests"]
    assert test["reason"] == "data/rate.txt is gone"
    assert test["through"][-1] == "the loading of rates"


@pytest.mark.parametrize("path", ["data/rate.txt", "./data/../rates.py", "data", "absent"])
def test_why_lists_the_tests_that_depend_on_a_path(recorded, path):
    assert [test["name"] for test in recorded.report("why", path)["tests"]] == ["test_b.py::test_b"]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [("status", "pawmark run"), ("export", "pawmark run"), ("import a b", "cannot read a")],
)
def test_a_report_on_nothing_says_what_is_missing(project, arguments, hint):
    result = project.shell(f"pawmark {arguments}")
    assert (result.code, result.out, hint in result.err) == (2, "", True)
    assert not (project.root / ".pawmark").exists()


def test_export_gives_each_test_its_files(recorded):
    def files(*flags):
        tests = recorded.report("export", *flags)["tests"]
        return {test["name"]: set(test["files"]) for test in tests}["test_b.py::test_b"]

    own = {"test_b.py", "rates.py", "data/rate.txt"}
    assert own | {"run.log"} < files()
    assert {file for file in files("--filter") if not file.startswith("/usr/local/")} == own
    assert "run.log" in files("--direct")
    assert "data/rate.txt" not in files("--direct")


def test_import_builds_the_same_shape_from_logs(project):
    tracing = f"1,4,5\n11,5,{project.root}/a.xml\n12,5,6\n13,6,/etc/passwd\n14,6,b/../c\n30,5,/late"
    project.write({"tracing": tracing, "testing": "10,5,T(a, b),START\n20,5,T(a, b),END"})
    expected = {"tests": [{"name": "T(a, b)", "files": ["/etc/passwd", "a.xml", "c"]}]}
    assert project.report("import", "tracing", "testing") == expected
    assert project.report("import", "--filter", "tracing", "testing")["tests"][0]["files"] == [
        "a.xml",
        "c",
    ]
    swapped = project.shell("pawmark import testing tracing")
    assert (swapped.code, "give the tracing log first" in swapped.err) == (2, True)


def test_a_mistake_in_the_configuration_stops_the_run(project):
    project.tests(a="pass")
    project.write({"pawmark.toml": "trust = []\nignor = []"})
    message = "pawmark.toml:2: unknown key `ignor`; did you mean `ignore`?"
    assert message in project.expect("", code=2).err
    doctor = project.shell("pawmark doctor")
    assert (doctor.code, message in doctor.out) == (1, True)
    project.edit("rm pawmark.toml")
    assert project.report("doctor")["ok"]


def test_the_configuration_ignores_adds_and_pins(project):
    project.tests(a="os.listdir('.'); open('logs/x').read(); os.getenv('SEED')", b="pass", c="pass")
    config = """
        ignore = ["logs", "*.tmp"]
        ignore-variables = ["SEED"]
        always-run = ["*::test_c"]
        [[inputs]]
        tests = ["test_b.py::*"]
        paths = ["schema/**/*.sql"]
    """
    project.write({"pawmark.toml": config, "logs/x": "", "schema/v1/a.sql": ""})
    project.expect("a b c")
    project.edit("echo > logs/x; : > new.tmp; : > schema/notes.md")
    project.env["SEED"] = "1"
    project.expect("c")
    project.edit(": > schema/v1/b.sql")
    project.expect("b c")
    project.edit("sed -i /^ignore.=/d pawmark.toml")
    assert "whole name" not in project.expect("a b c").err


def test_a_pattern_that_fits_no_test_is_pointed_out(project):
    project.tests(a="pass", b="pass")
    project.write({"pawmark.toml": '[[inputs]]\ntests = ["test_b.py"]\npaths = ["*.sql"]'})
    assert "did you mean `test_b.py::*`?" in project.expect("a b").err
    project.edit("""sed -i '1i always-run = ["test_a", "tset_*"]' pawmark.toml""")
    said = project.expect("").err
    assert "did you mean `*::test_a`?" in said
    assert "tset_" not in said
    assert "`tset_*` under always-run" in project.shell("pawmark doctor").out


def test_an_assignment_in_place_of_a_program_is_explained(project):
    done = project.shell("pawmark run -- RATE=1 true")
    assert done.code == 127
    assert "put `env` in front" in done.err


def test_in_the_example_only_the_readers_of_a_file_run(project):
    shutil.copytree(REPOSITORY / "examples" / "receipts", project.root, dirs_exist_ok=True)
    assert project.run("make -s test").out.count("PASSED") == 5
    project.edit("echo IE,23 >> data/vat.csv")
    lines = project.run("make -s test").out.splitlines()
    passed = [line.split()[0] for line in lines if "PASSED" in line]
    assert passed == ["vat-in-c", "tests/test_tax.py::test_french_vat"]
