"""`--isolate` runs each test in a process of its own, and reports as a plain run does."""

import re
from xml.etree import ElementTree

import pytest

KINDS = """
    import logging, sys, warnings, pytest
    @pytest.fixture
    def broken(): raise KeyError("setup")
    @pytest.fixture
    def unclean():
        yield
        raise KeyError("teardown")
    def test_pass(record_property): record_property("key", 1)
    def test_fail():
        print("out"), print("err", file=sys.stderr), logging.warning("log")
        assert [1, 2] == [1, 3]
    def test_setup(broken): pass
    def test_teardown(unclean): pass
    def test_skip(): pytest.skip("why")
    @pytest.mark.xfail(reason="why")
    def test_xfail(): assert 0
    @pytest.mark.xfail
    def test_xpass(): pass
    def test_warning():
        warnings.warn("old", DeprecationWarning)
    def test_capfd(capfd):
        print("mine")
        assert capfd.readouterr().out == "mine\\n"
    @pytest.mark.parametrize("n", [1, 2])
    def test_folder(tmp_path, n):
        assert not list(tmp_path.iterdir())
        (tmp_path / "x").touch()
"""

SUBTESTS = """
    import unittest
    class Old(unittest.TestCase):
        def test_subtests(self):
            for n in range(3):
                with self.subTest(n=n):
                    self.assertNotEqual(n, 1)
"""


@pytest.fixture
def isolated(suite):
    suite.flags = "--isolate"
    return suite


def test_reports_are_those_of_a_plain_run(isolated):
    def report(result):
        tree = ElementTree.parse(isolated.root / "report.xml")
        for element in tree.iter():
            for name in ("time", "timestamp"):
                element.attrib.pop(name, None)
        text = result.out + ElementTree.tostring(tree.getroot(), "unicode")
        return result.code, re.sub(r"0x[0-9a-f]+|in [\d.]+s", "", text).splitlines()

    isolated.write({"test_it.py": KINDS})
    isolated.command = "pytest -q -rA --tb=short --junitxml=report.xml"
    plain = report(isolated.shell(isolated.command))
    assert report(isolated.run()) == plain


def test_subtests_count_as_in_a_plain_run(isolated):
    isolated.write({"test_it.py": SUBTESTS})
    plain, *runs = (
        (it.code, it.out.splitlines()[-1].partition(" in ")[0])
        for it in (isolated.shell(isolated.command), isolated.run(), isolated.run())
    )
    assert runs == [plain, plain]


@pytest.mark.parametrize("command", ["pytest", "pytest -n 2"])
def test_a_crash_fails_one_test_and_none_sees_another(isolated, command):
    alone = "assert not hasattr(sys, 'seen'); sys.seen = True"
    isolated.tests(a=alone, b="os._exit(0)", c="os.kill(os.getpid(), 9)", d=alone, e=alone)
    out = isolated.expect("a b c d e", command, code=1).out
    for text in ("2 failed, 3 passed", "exited with code 0", "killed by signal 9"):
        assert text in out
    isolated.tests(b="pass", c="pass")
    isolated.expect("b c", command)


@pytest.mark.parametrize(
    ("body", "code"), [("assert 0", 1), ("import pytest; pytest.exit('stop', 7)", 7)]
)
def test_a_run_that_stops_leaves_the_rest_due(project, body, code):
    project.flags = "--isolate"
    project.tests(a="pass", b=body, c="pass")
    project.expect("a b", "pytest -x", code=code)
    project.tests(b="pass")
    project.expect("b c", "pytest -x")


def test_records_are_cold_and_apart_from_those_of_a_shared_process(project):
    library = "import functools\nread = functools.cache(lambda: open('d').read())"
    project.write({"../outside/library.py": library, "d": "1"})
    project.env["PYTHONPATH"] = project.env["OUTSIDE"]
    reads = "import library; library.read()"
    project.tests(a=reads, b="pass", c=reads)
    project.expect("a b c")
    project.expect("a b c", flags="--isolate")
    project.edit("echo 2 > d")
    project.expect("a c", flags="--isolate")
    project.expect("a b c")
