"""The ways in which a service's reports reach the collector, and what happens when they cannot."""

import signal

import pytest
from fleet import Fleet
from harness import wait_until

APP = """
    import http.server, os

    def one():
        return open("one.txt").read()

    def two():
        return open(os.environ["OUTSIDE"] + "/two.txt").read()

    def tool():
        return os.popen("python -m json.tool $OUTSIDE/two.txt").read()

    def victim():
        return os.popen("python -c 'import os, lib; lib.work(); os.kill(os.getpid(), 9)'").read()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = globals()[self.path[1:]]().encode()
            self.send_response(200), self.end_headers(), self.wfile.write(body)

    http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
ASK = "import os, urllib.request as it; it.urlopen(os.environ['URL'] + '/one')"


@pytest.fixture
def fleet(scratch):
    with Fleet(scratch) as fleet:
        fleet.write({"app.py": APP, "one.txt": "1", "../outside/two.txt": "2", "ask.py": ASK})
        fleet.commit()
        yield fleet


def run_tests(fleet, service):
    for name in "one", "two":
        with fleet.testing(name):
            service.get(f"/{name}")


def check(fleet):
    assert fleet.functions("one") == {"Handler.do_GET", "one"}
    assert fleet.functions("two") == {"Handler.do_GET", "two"}
    assert fleet.due() == {}


@pytest.mark.parametrize("batches", ["", "--one-by-one"])
@pytest.mark.parametrize("export", ["socket", "file", "memory"])
def test_each_strategy_gives_the_same_footprints(fleet, export, batches):
    fleet.serve()
    service = fleet.service("app", "python app.py", f"--export {export} {batches}")
    run_tests(fleet, service)
    if export == "memory":
        assert all(it["runs"] for it in fleet.api("/retest")["tests"])
        assert service.stop(signal.SIGINT) == -signal.SIGINT
    check(fleet)


def test_a_service_outlasts_its_collector_and_leaves_its_last_reports_in_a_file(fleet):
    service = fleet.launch("pawmark service --name app -- python app.py")
    fleet.serve(), fleet.wait_for("app")
    with fleet.testing("one"):
        fleet.collector.stop()
        service.get("/one")
        fleet.serve()
    with fleet.testing("two"):
        fleet.collector.process.send_signal(signal.SIGSTOP)
        service.get("/two")
        fleet.collector.process.send_signal(signal.SIGCONT)
    fleet.collector.stop()
    service.stop(signal.SIGINT)
    assert "reports wait for a collector" in service.log.read_text()
    fleet.serve()
    check(fleet)


def test_uncommitted_changes_and_files_outside_the_repository_count(fleet):
    fleet.write({"../outside/two.txt": "2" * 5_000_000})
    fleet.edit("echo 3 > one.txt; find .git -type f | sort > ../before")
    fleet.serve()
    run_tests(fleet, fleet.service("app", "python app.py"))
    assert fleet.services()["app"]["revision"].endswith(" with changes")
    check(fleet)
    fleet.edit("find .git -type f | sort | diff - ../before")
    assert fleet.due_after("../outside/two.txt", "2", "4") == {"two"}
    fleet.edit("git checkout -q one.txt")
    assert fleet.due()["one"] == "one.txt changed"


def test_a_link_outside_the_repository_counts_by_where_it_leads(fleet):
    fleet.edit("cd $OUTSIDE; mv two.txt old.txt; echo 3 > new.txt; ln -s old.txt two.txt")
    fleet.edit("mv one.txt real.txt; ln -s real.txt one.txt")
    fleet.commit(), fleet.serve()
    run_tests(fleet, fleet.service("app", "python app.py"))
    check(fleet)
    fleet.edit("ln -sf new.txt $OUTSIDE/two.txt")
    assert set(fleet.due()) == {"two"}


def test_a_child_counts_though_it_runs_only_libraries_or_is_killed_at_once(fleet):
    fleet.write({"lib.py": "def work():\n    return 1"})
    fleet.commit(), fleet.serve()
    service = fleet.service("app", "python app.py")
    with fleet.testing("tool"):
        service.get("/tool")
    assert fleet.due() == {}
    assert fleet.due_after("../outside/two.txt", "2", "4") == {"tool"}
    with fleet.testing("victim"):
        service.get("/victim")
    assert "died before it could report" in fleet.due()["victim"]


def test_by_class_an_edit_reaches_the_tests_of_other_functions_too(fleet):
    fleet.serve()
    for flags, query, due in [
        ("", "", {"one"}),
        ("", "granularity=class", {"one", "two"}),
        ("--granularity class", "", {"one", "two"}),
    ]:
        service = fleet.service("app", "python app.py", flags)
        run_tests(fleet, service)
        assert fleet.due_after("app.py", '"one.txt"', '"./one.txt"', query) == due
        service.stop(signal.SIGINT)
        wait_until(lambda: not fleet.services()["app"]["connected"])


def test_a_killed_service_leaves_the_test_due(fleet):
    fleet.serve()
    service = fleet.service("app", "python app.py")
    with fleet.testing("one"):
        service.get("/one")
        service.stop(signal.SIGTERM)
    wait_until(lambda: not fleet.services()["app"]["connected"])
    assert "app started or stopped during the test" in fleet.due()["one"]


def test_a_named_test_of_services_is_skipped_until_it_or_they_change(fleet):
    line = "pawmark test ask --services -- python ask.py"
    assert "every test runs" in fleet.shell("pawmark test ask --services -- true").err
    fleet.serve()
    fleet.env["URL"] = fleet.service("app", "python app.py").url
    fleet.api("/tests", tests=[{"name": "ask", "steps": ["Ask"]}])
    assert "no record yet" in fleet.shell(line).err
    assert "nothing changed" in fleet.shell(line).err
    assert "its command changed" in fleet.shell(f"{line} again").err
    assert fleet.api("/tests")["tests"][0]["steps"] == ["Ask"]
    fleet.edit("echo 'exit(3)' > ask.py")
    result = fleet.shell(f"{line} again")
    assert (result.code, "ask.py changed" in result.err) == (3, True)


def test_a_service_keeps_its_exit_code_and_mistakes_are_named(fleet):
    result = fleet.shell("pawmark service --name app -- sh -c 'exit 7'")
    assert (result.code, "no process of app had probes" in result.err) == (7, True)
    for start, hint in {
        "pawmark service --name a --folder nowhere": "has no folder nowhere",
        "PAWMARK_COLLECTOR=localhost:1 pawmark service --name a": "is no collector's URL",
        "PAWMARK_EXPORT=post pawmark service --name a": "socket, file, memory",
    }.items():
        result = fleet.shell(f"{start} -- true")
        assert (result.code, hint in result.err) == (2, True)
