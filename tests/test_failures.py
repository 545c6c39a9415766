"""A failure is never forgotten, and skipping tests does not keep causing one."""

import pytest
from harness import WHOLE_FILES

POLLUTES = "sys.polluted = True"
SUFFERS = "assert not hasattr(sys, 'polluted')"


def test_a_test_that_an_earlier_one_broke_keeps_failing(project):
    project.flags = WHOLE_FILES
    project.tests(a="import shop; shop.use()", b="import shop; " + SUFFERS, c="pass")
    project.write({"shop.py": "import sys\ndef use(): pass"})
    project.record("a b c")
    project.write({"shop.py": f"import sys\ndef use(): {POLLUTES}"})
    for _ in range(3):
        project.expect("a b", code=1)


def test_a_test_that_never_passed_is_not_trusted_when_it_passes_alone(project):
    project.tests(a=POLLUTES, b=SUFFERS)
    project.expect("a b", code=1)
    assert "passed alone" in project.expect("b").err
    for _ in range(2):
        project.expect("a b", code=1)


def test_a_test_that_fails_alone_runs_alone(project):
    project.tests(a="import shop", b="import shop; assert shop.OK")
    project.write({"shop.py": "OK = True"})
    project.record("a b")
    project.write({"shop.py": "OK = 0"})
    project.expect("a b", code=1)
    project.expect("b", "pytest -k test_b", code=1)
    project.expect("b", code=1)


def test_a_command_that_needs_its_skipped_tests_gets_them_next_time(project):
    project.tests(a="pass", b="pass")
    project.command = "sh -c 'pytest | grep -c \"2 passed\"'"
    project.record("a b")
    project.tests(a="return")
    assert "no test did" in project.expect("a", code=1).err
    project.record("a b")


def test_a_syntax_error_costs_no_other_test_its_record(project):
    project.tests(a="pass", b="pass")
    project.record("a b")
    project.edit("echo '(' >> test_b.py")
    for _ in range(2):
        project.expect("", code=2)
    project.edit("echo 'print())' >> test_b.py")
    project.expect("b")


def test_a_file_that_a_later_step_looks_for_is_written_again(project):
    project.tests(a="pass", b="open('report', 'w').write('1')")
    project.command = "sh -c 'rm -f report; pytest; test -s report'"
    project.expect("a b")
    project.tests(a="return")
    project.expect("a b")


def test_a_dry_run_of_make_proves_nothing(project):
    project.write({"Makefile": "test: ; pawmark run -- $(MAKE) check\ncheck: ; false"})
    assert [project.shell(line).code for line in ("make -n", "make")] == [0, 2]


@pytest.mark.parametrize(
    "command",
    [
        "pytest --cov --cov-fail-under=100",
        "sh -c 'coverage run -m pytest && coverage report --fail-under=100'",
    ],
)
def test_coverage_sees_every_test_and_nothing_of_the_adapter(project, command):
    project.tests(a="pass", b="pass")
    project.expect("a b", command)
    project.tests(a="return")
    project.expect("a b", command)


def test_a_pytest_inside_a_unittest_case_skips_nothing(project):
    outer = """
        import subprocess, unittest
        class Outer(unittest.TestCase):
            def test(self):
                subprocess.run(["pytest", "test_a.py"], check=True)
    """
    project.tests(a="pass")
    project.write({"outer.py": outer})
    project.record("a", "python -m unittest outer")
    project.edit("echo >> outer.py")
    project.expect("a", "python -m unittest outer")


def test_the_import_hook_passes_for_the_real_one(suite):
    body = """
        import pickle, csv
        os.environ.get("csv")
        assert pickle.loads(pickle.dumps(__import__)) is __import__
        import caller
        assert caller.NAME == __name__
    """
    caller = """
        import sys
        frame = sys._getframe(1)
        while "importlib" in frame.f_globals["__name__"]:
            frame = frame.f_back
        NAME = frame.f_globals["__name__"]
    """
    suite.tests(a=body)
    suite.write({"caller.py": caller})
    suite.expect("a", "python -bb -m pytest")
