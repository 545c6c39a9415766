"""What the collector makes of reports: attribution, inheritance, completeness and its guards."""

import gzip
import json
import socket

import pytest
from fleet import Fleet, fetch
from reports import CALL, Reporter, module, otlp

NAMES = ["start", "one", "two", "fill", "cached", "tick"]


@pytest.fixture
def fleet(scratch):
    with Fleet(scratch) as fleet:
        fleet.write({"a/app.py": module(*NAMES), "b/app.py": module(*NAMES)})
        fleet.revision = fleet.commit()
        fleet.serve()
        yield fleet


def services(fleet, **options):
    return [Reporter(fleet, name, fleet.revision, **options) for name in "ab"]


def selected_by(fleet, service, function):
    return fleet.due_after(f"{service}/app.py", f"'{function} 1'", f"'{function} 2'")


def problems(fleet, run):
    return "; ".join(fleet.api(f"/runs/{run['id']}")["problems"])


def test_time_tells_tests_apart_and_all_inherit_what_ran_outside_them(fleet):
    a, b = services(fleet)
    b.hit("start")
    with fleet.testing("first"):
        a.hit("one")
    a.hit("tick")
    with fleet.testing("second"):
        a.hit("two")
    a.beat(), b.beat()
    assert fleet.due() == {}
    assert selected_by(fleet, "a", "one") == {"first"}
    assert selected_by(fleet, "a", "two") == {"second"}
    assert selected_by(fleet, "a", "tick") == {"second"}
    assert selected_by(fleet, "b", "start") == {"first", "second"}
    assert selected_by(fleet, "b", "one") == set()


def test_baggage_tells_concurrent_tests_apart_and_work_without_it_goes_to_all(fleet):
    a, b = services(fleet, baggage=True)
    b.hit("start")
    with fleet.testing("first") as first, fleet.testing("second") as second:
        a.hit("one", run=first)
        a.hit("two", run=second)
        b.hit(run=second)
        a.hit("tick")
    a.hit("fill", run=first)
    a.beat(), b.beat()
    assert fleet.functions("first") == {"one", "tick", "fill"}
    assert fleet.functions("second") == {"two", "tick"}
    assert selected_by(fleet, "b", "start") == {"second"}


def test_a_thread_that_keeps_the_context_of_an_ended_test_works_for_the_running_one(fleet):
    a = Reporter(fleet, "a", fleet.revision, baggage=True)
    with fleet.testing("first") as first:
        a.hit("one", run=first)
    with fleet.testing("second"):
        a.hit("two", run=first, to=a.report(is_heartbeat=True)["until"] + 50_000)
    a.beat()
    assert fleet.functions("second") == {"two"}


def test_a_kept_answer_of_another_service_brings_what_made_it(fleet):
    a, b = services(fleet, baggage=True)
    with fleet.testing("fills") as run:
        a.hit("cached", run=run)
        a.hit("fill", CALL, run=run, keeper="cached")
        b.hit("one", run=run)
    with fleet.testing("gains") as run:
        a.hit("cached", run=run)
    with fleet.testing("bystander") as run:
        a.hit("two", run=run)
    a.beat(), b.beat()
    assert selected_by(fleet, "a", "fill") == selected_by(fleet, "b", "one") == {"fills", "gains"}


def test_a_reader_of_a_kept_variable_and_all_after_lasting_work_inherit_it(fleet):
    a = Reporter(fleet, "a", fleet.revision)
    place = {"file": "/srv/a/app.py", "name": "fill", "lines": [8], "keeps": ["table"]}
    with fleet.testing("before"):
        a.hit("start")
    with fleet.testing("fills"):
        a.hit(place)
        a.hit("tick", lasting=True)
    with fleet.testing("reads"):
        a.hit({**place, "name": "cached", "lines": [10], "keeps": [], "uses": ["table"]})
    with fleet.testing("after"):
        a.hit("start")
    a.beat()
    assert selected_by(fleet, "a", "fill") == {"fills", "reads"}
    assert selected_by(fleet, "a", "tick") == {"fills", "reads", "after"}


def test_a_test_that_began_during_a_start_up_hands_that_on(fleet):
    a = Reporter(fleet, "a", fleet.revision)
    a.instance, a.number = "slow", 0
    with fleet.testing("early"):
        a.deliver({**a.hits("start"), "ready": None})
    a.send(ready=a.report(is_heartbeat=True)["until"])
    with fleet.testing("late") as run:
        a.hit("one")
    assert "start" in {it["name"] for it in fleet.api(f"/runs/{run['id']}/footprint")["functions"]}


def test_reports_may_come_twice_or_late_and_a_missing_one_is_noticed(fleet):
    a = Reporter(fleet, "a", fleet.revision)
    with fleet.testing("it") as run:
        held = a.hits("one")
        a.hit("two")
    a.beat()
    assert "reports of a are missing" in problems(fleet, run)
    a.deliver(held), a.deliver(held), a.beat()
    assert fleet.functions("it") == {"one", "two"}


def test_a_loss_a_restart_a_death_and_silence_each_leave_a_test_due(fleet):
    a, b = services(fleet)
    with fleet.testing("restart"):
        a.send(has_ended=True)
        a = Reporter(fleet, "a", fleet.revision)
    with fleet.testing("death") as run:
        a.send(gaps=[(run["began"], run["began"] + 1)])
    with fleet.testing("whole"):
        a.hit("one")
    a.beat(), b.beat()
    with fleet.testing("silence"):
        a.hit("one")
    a.beat(), a.beat()
    with fleet.testing("loss"):
        pass
    tests = {it["name"]: it["reason"] for it in fleet.api("/retest")["tests"]}
    assert tests["whole"] is None
    assert "a started or stopped during the test" in tests["restart"]
    assert "a process of a died" in tests["death"]
    assert tests["silence"] == "the last record is incomplete: b has stayed silent"
    a.send(lost="its queue was full"), b.beat()
    assert fleet.due().keys() == {"restart", "death", "loss"}


def test_a_replica_that_holds_its_reports_is_waited_for_beside_a_newer_one(fleet):
    quiet = Reporter(fleet, "a", fleet.revision)
    quiet.origin["holds_reports"] = True
    quiet.beat()
    newer = Reporter(fleet, "a", fleet.revision)
    with fleet.testing("it") as run:
        held = quiet.hits("one")
    newer.beat()
    assert problems(fleet, run) == "a has stayed silent"
    quiet.deliver({**held, "has_ended": True, "until": newer.report(is_heartbeat=True)["until"]})
    assert fleet.functions("it") == {"one"}


def test_a_service_is_waited_for_until_it_is_forgotten(fleet):
    fleet.write({"pawmark.toml": "[services.c]"})
    a, b = services(fleet)
    b.send(has_ended=True)
    with fleet.testing("it") as run:
        pass
    a.beat()
    assert problems(fleet, run) == "b was not connected; c was not connected"
    assert "remove it there" in fleet.manual("forget", "c").err
    fleet.edit("rm pawmark.toml; pawmark manual forget b")
    with fleet.testing("it"):
        pass
    a.beat()
    assert fleet.due() == {}


@pytest.mark.parametrize("skew", [-60_000_000, 60_000_000])
def test_a_services_clock_may_be_wrong(fleet, skew):
    a = Reporter(fleet, "a", fleet.revision, skew=skew)
    for name in "one", "two":
        with fleet.testing(name):
            a.beat(), a.beat()
            a.hit(name)
            fleet.manual("list")
    a.beat()
    assert (fleet.functions("one"), fleet.functions("two")) == ({"one"}, {"two"})


def test_records_and_runs_under_way_outlast_the_collector(fleet):
    a = Reporter(fleet, "a", fleet.revision)
    with fleet.testing("it"):
        a.hit("one")
        assert fleet.collector.stop() == 0
        fleet.serve()
        a.hit("two")
    a.beat()
    fleet.collector.stop()
    assert (
        fleet.manual("footprint", "it").out == "a: a/app.py\na: a/app.py::one\na: a/app.py::two\n"
    )
    assert "start `pawmark serve`" in fleet.manual("start", "it").err
    (fleet.root / ".pawmark/services.db").write_bytes(b"nonsense" * 1000)
    assert "services.db is damaged" in fleet.manual("list").err


def test_reports_may_be_compressed_as_an_opentelemetry_collector_does(fleet):
    service = Reporter(fleet, "a", fleet.revision)
    with fleet.testing("packed"):
        body = gzip.compress(otlp(service.hits("one")))
        headers = {"content_type": "application/json", "content_encoding": "gzip"}
        assert fleet.send("/v1/logs", body, **headers)[0] == 200
    service.beat()
    assert fleet.functions("packed") == {"one"}


def test_requests_from_elsewhere_and_bad_ones_are_refused(fleet):
    def refusal(route, data=None, **headers):
        status, body = fleet.send(route, data, **headers)
        return status, json.loads(body)["error"]

    as_json = {"content_type": "application/json"}
    assert fetch(f"{fleet.collector.url}/api/tests")[0] == 401
    assert refusal("/api/tests", authorization="Bearer guess")[0] == 401
    assert refusal("/api/runs", b'{"test": "x"}', origin="http://localhost:1")[0] == 403
    assert refusal("/", host="rebound.example")[0] == 403
    assert "missing field `test`" in refusal("/api/runs", b"{}")[1]
    assert "needs a name" in refusal("/api/runs", b'{"test": " "}')[1]
    assert refusal("/api/runs", b"[" * 100_000)[0] == 400
    assert refusal("/api/runs/none/end", b'{"verdict": "passed"}')[0] == 404
    assert refusal("/api/retest?granularity=line")[0] == 400
    assert refusal("/v1/logs", b"\xff\xff", content_type="application/x-protobuf")[0] == 400
    assert "a report is malformed" in refusal("/v1/logs", otlp({"number": -1}), **as_json)[1]
    bomb = gzip.compress(bytes(40 << 20), 1)
    assert refusal("/v1/logs", bomb, content_encoding="gzip", **as_json)[0] == 413
    with socket.create_connection(("127.0.0.1", fleet.collector.port), timeout=20) as connection:
        head = (
            f"host: localhost\r\nauthorization: Bearer {fleet.token}\r\ncontent-length: {1 << 40}"
        )
        connection.sendall(f"POST /api/import HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)
    assert fleet.api("/tests") == {"tests": []}
    assert (fleet.root / ".pawmark/collector.json").stat().st_mode & 0o77 == 0
    assert "already running" in fleet.shell("pawmark serve --listen 0").err
