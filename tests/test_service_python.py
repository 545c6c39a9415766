"""The adapter for services in Python."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from fleet import Fleet
from harness import TOOLS, cannot_run

SHOP = {
    "app.py": """
        import os, shop
        from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = str(getattr(shop, self.path[1:])()).encode()
                self.send_response(200)
                self.end_headers()
                self.wfile.write(body)

        def main():
            global server
            shop.prepare()
            server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
            server.serve_forever()

        main()
        """,
    "shop.py": """
        import asyncio, functools, multiprocessing, os, socket, traceback
        from concurrent.futures import ThreadPoolExecutor
        import rates

        pool = ThreadPoolExecutor(1)
        table = None

        def prepare():
            return "prepared"

        def plain():
            "A docstring."
            return stub() or (lambda: "plain")()

        def stub():
            pass

        def late():
            import lazy
            return lazy.VALUE

        def for_import():
            return "imported"

        @functools.lru_cache
        def cached():
            return for_cache()

        def for_cache():
            return "cached"

        async def fill():
            global table
            table = await asyncio.create_task(in_task()) + pool.submit(in_pool).result()

        async def in_task():
            return "task"

        def in_pool():
            return "pool"

        async def fill_and_go_on():
            await fill()
            return after_keeper()

        def after_keeper():
            return "after"

        def writer():
            rates.load()
            return asyncio.run(fill_and_go_on())

        def reader():
            return table

        def foreign_reader():
            return rates.RATE

        def numbers():
            while True:
                yield "number"

        started = numbers()
        def resume():
            return next(started)

        def files():
            with open("prices.txt") as prices, open("build/log.txt", "w") as log:
                log.write("".join(traceback.format_stack()))
                return prices.read()

        def in_child():
            return "child"

        def fork():
            child = multiprocessing.get_context("fork").Process(target=in_child)
            child.start()
            child.join()
            return child.exitcode

        def opaque():
            import bytecode_reader
            return bytecode_reader.unused.__name__
        """,
    "rates.py": """
        RATE = None

        def load():
            global RATE
            RATE = compute()

        def compute():
            return "rate"
        """,
    "lazy.py": "import shop\nVALUE = shop.for_import()\n",
    "bytecode_reader.py": "def unused():\n    return unused.__code__.co_code\n",
    "prices.txt": "apple",
    "build/keep": "",
}

TRACED = """
    import threading
    from concurrent.futures import ThreadPoolExecutor
    from opentelemetry import trace
    from opentelemetry.instrumentation.threading import ThreadingInstrumentor
    from opentelemetry.instrumentation.wsgi import OpenTelemetryMiddleware
    from opentelemetry.sdk.trace import TracerProvider, sampling

    trace.set_tracer_provider(TracerProvider(sampling.ALWAYS_OFF))
    ThreadingInstrumentor().instrument()
    pool, both = ThreadPoolExecutor(2), threading.Barrier(2)

    def shared():
        return b"shared"

    def left():
        return shared()

    def right():
        return shared()

    def serve(environ, start_response):
        both.wait(30)
        body = pool.submit(left if environ["PATH_INFO"] == "/left" else right).result()
        both.wait(30)
        start_response("200 OK", [])
        return [body]

    application = OpenTelemetryMiddleware(serve)
    """

OBSERVER = '''
    import atexit, inspect, os, pickle, signal, sys, threading, time, warnings

    total = 0

    def keeper(step=1):
        """Its text."""
        global total
        try:
            total += yield step
        finally:
            print("closed", total)

    def fail():
        errors = {"error": ValueError("no"), "exit": SystemExit(7), "interrupt": KeyboardInterrupt}
        raise errors[sys.argv[1]]

    warnings.simplefilter("always")
    atexit.register(lambda: print("at exit"))
    running = keeper()
    print(next(running), running.close(), keeper.__doc__, inspect.signature(keeper))
    print(sorted(globals()), __file__, __name__, sys.argv, sys.path[0], threading.active_count())
    print([signal.getsignal(it) for it in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)])
    print(pickle.loads(pickle.dumps(fail)) is fail, "opentelemetry" in sys.modules, flush=True)
    if os.fork() == 0:
        os._exit(3)
    print(os.wait()[1])
    if sys.argv[1] != "end":
        fail()
    '''

CALLER = """
    import os, socket, subprocess, time

    server = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(server.getsockname())
    accepted, _ = server.accept()

    def asks():
        global question
        question = client.send(b"?")

    def answers():
        global answer
        answer = accepted.send(b"!")

    def before_program():
        os.umask(0o77)

    def as_daemon():
        return "daemon"

    asks(), answers()
    subprocess.run("true", preexec_fn=before_program)
    time.sleep(0.05)
    os.closerange(3, 100)
    with open("build.log", "w"):
        as_daemon()
        time.sleep(0.05)
    os._exit(0)
    """


class Exported:
    """What a command reports to a file."""

    def __init__(self, fleet, command):
        self.result = fleet.shell(f"pawmark service --name any --export file -- {command}")
        self.sites, self.callers, self.reports = [], set(), []
        for file in (fleet.root / ".pawmark/inbox").iterdir():
            for line in file.read_text().splitlines():
                records = json.loads(line)["resourceLogs"][0]["scopeLogs"][0]["logRecords"]
                self.reports += [json.loads(it["body"]["stringValue"]) for it in records]
        names = {}
        for report in self.reports:
            assert not report["lost"]
            for number, site in report["sites"]:
                names[report["instance"], number] = site.get("name")
                self.sites.append(site.get("name") or site["kind"])
            keepers = [it.get("keeper") for it in report["hits"] if 0 in it["sites"]]
            self.callers |= {names[report["instance"], it] for it in keepers if it}


@pytest.fixture(params=["pytest-7", "newest"])
def fleet(request, scratch):
    """The oldest Python and the newest."""
    if not (TOOLS / request.param / "installed").exists():
        cannot_run("scripts/test installs the newest Python only where micromamba is on PATH")
    with Fleet(scratch, request.param) as fleet:
        yield fleet


def test_time_windows_with_what_they_inherit(fleet):
    fleet.write(SHOP)
    fleet.commit()
    fleet.serve()
    service = fleet.service("shop", "python app.py")
    tests = {
        "plain": "plain",
        "first": "late cached writer resume",
        "reader": "reader resume",
        "foreign": "foreign_reader fork",
        "last": "files opaque",
    }
    for test, paths in tests.items():
        with fleet.testing(test):
            for path in paths.split():
                service.get(f"/{path}")
        fleet.settled()

    assert {"Handler.do_GET", "plain"} <= fleet.functions("plain")
    assert fleet.functions("plain", inherited=True) == {"main", "prepare"}
    assert "plain" in fleet.due_after("shop.py", "pass", "raise OSError")
    later = {"first", "reader", "foreign", "last"}
    for path, old, due in [
        ("shop.py", '"prepared"', set(tests)),
        ("shop.py", '"plain"', {"plain"}),
        ("shop.py", '"imported"', later),
        ("shop.py", '"cached"', later),
        ("shop.py", '"task"', {"first", "reader"}),
        ("shop.py", '"pool"', {"first", "reader"}),
        ("shop.py", '"after"', {"first"}),
        ("shop.py", '"number"', {"first", "reader"}),
        ("shop.py", '"child"', {"foreign"}),
        ("rates.py", '"rate"', {"first", "foreign"}),
        ("prices.txt", "apple", {"last"}),
        ("bytecode_reader.py", "unused.__code__", {"last"}),
    ]:
        assert (old, fleet.due_after(path, old, f"{old}[:]")) == (old, due)
    assert not fleet.services()["shop"]["baggage"]


@pytest.mark.parametrize(
    "server", ["opentelemetry-instrument gunicorn --threads 2", "gunicorn --worker-class gevent"]
)
def test_baggage_keeps_concurrent_tests_apart(scratch, server):
    if not (TOOLS / "telemetry" / "installed").exists():
        cannot_run("scripts/test installs OpenTelemetry and gunicorn")
    with Fleet(scratch, "telemetry") as fleet:
        fleet.write({"traced.py": TRACED})
        fleet.commit()
        fleet.serve()
        service = fleet.service("traced", f"{server} --bind 127.0.0.1:$PORT traced")
        with fleet.testing("left") as left, fleet.testing("right") as right:
            requests = ThreadPoolExecutor(2).map(service.get, ["/left", "/right"], [left, right])
            assert list(requests) == ["shared"] * 2
        for test in "left", "right":
            assert fleet.functions(test) == {"serve", "shared", test}
            assert fleet.functions(test, inherited=True) == set()
        assert fleet.services()["traced"]["baggage"]


def test_the_environment_alone_is_enough(scratch):
    with Fleet(scratch) as fleet:
        fleet.write(SHOP)
        revision = fleet.commit()
        fleet.serve()
        fleet.edit("pawmark service --install $OUTSIDE/kit")
        service = fleet.launch(
            "python -m app",
            PYTHONPATH=f"{scratch}/outside/kit/python",
            PAWMARK_SERVICE="shop",
            PAWMARK_COLLECTOR=fleet.collector.url,
            PAWMARK_TOKEN=fleet.token,
            PAWMARK_REVISION=revision,
        )
        fleet.wait_for("shop")
        with fleet.testing("plain"):
            assert service.get("/plain") == "plain"
        assert {"Handler.do_GET", "plain"} <= fleet.functions("plain")

        alone = fleet.shell("PAWMARK_RELAY=@none PYTHONPATH=$OUTSIDE/kit/python python lazy.py")
        assert (alone.code, alone.err.count("\n")) == (0, 1)
        assert "without probes: its relay cannot be reached" in alone.err


def test_output_and_exit_code_are_unchanged(fleet):
    fleet.write(
        {
            "observer.py": OBSERVER,
            "endings.sh": """
                for ending in end error exit interrupt; do
                    python observer.py $ending 2>&1
                    echo "status $?"
                done
                python -m observer exit 2>&1
                """,
        }
    )
    fleet.commit()
    plain = fleet.shell("sh endings.sh")
    probed = Exported(fleet, "sh endings.sh")
    assert "status 130" in plain.out
    assert (probed.result.out, probed.result.code, probed.result.err) == (plain.out, 7, "")
    assert set(probed.sites) == {"load", "keeper", "fail", "<lambda>"}
    assert not any(report["gaps"] for report in probed.reports)


def test_calls_on_a_reused_connection_and_a_daemon_that_closes_all(fleet):
    fleet.write({"caller.py": CALLER})
    fleet.commit()
    exported = Exported(fleet, "python caller.py")
    assert (exported.result.code, exported.result.err) == (0, "")
    assert exported.callers == {"asks"}
    assert {"answers", "before_program", "as_daemon", "write"} <= set(exported.sites)
    assert (fleet.root / "build.log").read_text() == ""
