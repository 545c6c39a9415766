"""Real Chromium, beneath Playwright and for a manual tester."""

import json
import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browser_site import SITE, SPECS, TESTER
from fleet import Fleet, free_port
from harness import TOOLS, cannot_run, installed, scratch_folder, wait_until

MODULES = TOOLS / "playwright" / "node_modules"
ESBUILD = TOOLS / "node-old" / "node_modules" / ".bin" / "esbuild"
JOINT = " \u203a "
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND,EXCLUDE 127.0.0.1,EXCLUDE localhost"


class Handler(SimpleHTTPRequestHandler):
    """Files, and an API that allows other origins one header, which is not `baggage`."""

    def do_GET(self):
        self.server.seen.append((self.command, self.path, self.headers))
        if not self.path.startswith("/api/"):
            return super().do_GET()
        self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path == "/api/wait":
            self.server.go_on.wait(60)
        moves = self.path == "/api/moved" and self.command == "PUT"
        self.send_response(307 if moves else 200)
        allowed = {"origin": "*", "methods": "PUT", "headers": "x-own"}
        for name, value in allowed.items():
            self.send_header(f"access-control-allow-{name}", value)
        self.send_header("location", "/api/target")
        # This answer stays unfinished, so its connection ends with the window.
        hangs = self.path == "/api/closing"
        self.send_header("content-length", str(int(hangs)))
        self.send_header("content-type", "application/json")
        self.end_headers()
        if hangs:
            self.rfile.read(1)
            self.server.closed.set()

    do_PUT = do_OPTIONS = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, seen):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.seen, server.go_on, server.closed = seen, threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.go_on.set()
            server.shutdown()


class Shop(Fleet):
    def lay_out(self, site, api):
        if not (MODULES.exists() and ESBUILD.exists()):
            cannot_run("scripts/test installs Playwright and esbuild")
        self.site, self.api_url, self.seen = site, api.url, site.seen
        chromium = installed("chromium") / "chromium"
        self.add_to_path(installed("node"))
        self.env.update(
            SITE=site.url,
            API=api.url,
            LAUNCH=json.dumps({"executablePath": str(chromium), "args": [OFFLINE]}),
            PAWMARK_BROWSER=f"{chromium} --headless --disable-gpu '{OFFLINE}' "
            "--blink-settings=allowScriptsToCloseWindows=true",
            TMPDIR=str(self.scratch / "outside"),
        )
        (self.root / "node_modules").symlink_to(MODULES)
        self.write({**SITE, **SPECS, **TESTER})
        self.edit(
            f"{ESBUILD} src/main.ts --bundle --minify --sourcemap --outfile=web/build/bundle.js"
        )
        self.commit()

    def playwright(self, variables="", flags="", own_flags=""):
        """By title: the status of the test's last attempt. And the whole report."""
        command = f"env {variables} node_modules/.bin/playwright test {flags}"
        report = self.shell(f"pawmark run --services {own_flags} -- {command}").out

        def specs(suite):
            return suite.get("specs", []) + [s for it in suite.get("suites", []) for s in specs(it)]

        found = specs(json.loads(report))
        return {it["title"]: it["tests"][0]["results"][-1]["status"] for it in found}, report

    def reached(self, test, setup=False):
        found = self.footprint(test)["functions"]
        return {re.split(r"[.(]", it["name"])[-1] for it in found if it["setup"] == setup}

    def files(self, test):
        return {it["file"] for it in self.footprint(test)["files"]}

    def check_journey(self, test):
        """On a busy machine a take can come too late. The page's scripts must then count whole."""
        for _ in range(5):
            if test not in self.due_after("web/plain.js", "idled", "idles"):
                assert self.reached(test) == {"leave", "tidy", "hide", "travel", "wave", "arrive"}
                return
            assert test in self.due_after("web/plain.js", "sessionStorage", "localStorage")
            assert test in self.due_after("web/next.js", "arrived", "arrives")
            self.playwright(flags="--workers 1 --grep travels", own_flags="--all")
        pytest.fail("no run kept its coverage across the navigations")

    def check_requests(self, baggage):
        """Checks what `spread` and `ask` sent."""
        api = [it for it in self.seen if re.match("/api/(own|simple|moved|target|worker)", it[1])]
        assert [
            (method, path, headers["baggage"])
            for method, path, headers in api
            if method != "OPTIONS"
        ] == [
            ("GET", "/api/worker", baggage),
            ("GET", "/api/own", f"{baggage},user=ann"),
            ("GET", "/api/simple", baggage),
            ("PUT", "/api/moved", baggage),
            ("PUT", "/api/target", baggage),
        ]
        preflights = [it for it in api if it[0] == "OPTIONS"]
        assert [(path, it["access-control-request-headers"]) for _, path, it in preflights] == [
            ("/api/moved", "x-own"),
            ("/api/target", "x-own"),
        ]
        own = next(headers for _, path, headers in api if path == "/api/own")
        assert own["cookie"] == "taste=sweet"
        assert own["referer"].startswith(self.site.url)


@pytest.fixture
def shop():
    seen = []
    with (
        scratch_folder() as scratch,
        Shop(scratch) as shop,
        serving(shop.root / "web", seen) as site,
        serving(shop.root / "web", seen) as api,
    ):
        shop.lay_out(site, api)
        shop.serve()
        yield shop


def test_playwright(shop):
    def named(*titles, file="shop.spec.ts"):
        return {JOINT.join([file, title, "desktop"]) for title in titles}

    def api(*titles):
        return named(*titles, file="api.spec.mjs")

    statuses, _ = shop.playwright()
    assert {title: it for title, it in statuses.items() if it != "passed"} == {"second": "skipped"}
    (adds,), (travels,), (spreads,), (pops,) = map(named, ["adds", "travels", "spreads", "pops up"])
    (asks,), runs = api("asks"), shop.settled()

    assert [(step["name"], step["setup"]) for step in runs[adds]["steps"]] == [
        ("beforeEach", True),
        ("adds", False),
        ("Set up a price", True),
        ("adds", False),
        ("add", False),
    ]
    assert shop.reached(adds, setup=True) == {"logIn", "discount"}
    assert shop.reached(adds) == {"total", "constructor"}
    shop.check_journey(travels)
    assert shop.reached(spreads) >= {"spread", "toil", "greet", "ask"}
    assert not shop.reached(spreads) & {"rest", "sulk", "idle"}
    shop.check_requests(runs[spreads]["baggage"])
    direct = [headers["baggage"] for _, path, headers in shop.seen if path == "/api/direct"]
    assert direct == [f"{runs[asks]['baggage']},user=bob"]
    assert shop.files(asks) == {
        "playwright.config.js",
        "tests/api.spec.mjs",
        "tests/order.json",
        "tests/route.mjs",
    }

    always = api("wobbles", f"in turn{JOINT}second")
    pages = {adds, travels, spreads, pops}
    assert set(shop.due()) == always
    for path, old, new, expected in [
        # A popup resets the counts of its opener, whose scripts then count whole.
        ("web/plain.js", "idled", "idles", {pops}),
        ("src/cart.ts", "sum += price", "sum -= price", {adds, pops}),
        ("web/next.js", "waved", "waves", {travels}),
        ("web/worker.js", "rested", "rests", set()),
        ("web/look.css", "teal", "red", pages),
        ("web/index.html", "=> 1", "=> 2", pages),
        ("tests/pages.ts", "localhost", "LOCALHOST", pages),
    ]:
        assert shop.due_after(path, old, new) == always | expected, path

    # The tests' collector is missing this time.
    variables = f"WILLING=1 PAWMARK_COLLECTOR=http://127.0.0.1:{free_port()}"
    statuses, report = shop.playwright(variables, "--workers 1 --grep-invert wobbles")
    ran = {title: status for title, status in statuses.items() if status != "skipped"}
    assert ran == {"first": "passed", "second": "passed"}
    assert report.count("pawmark: tests go unrecorded and stay due: the collector failed") == 1


def test_manual_session(shop):
    for url in "file:///etc/hostname", "--headless", "http://":
        body = json.dumps({"test": "shops", "browser": url}).encode()
        status, answer = shop.send("/api/runs", body)
        assert status == 400
        assert b"http:// or https://" in answer

    def has_seen(path):
        return any(path == it for _, it, _ in shop.seen)

    run = shop.begin("shops", manual=True, browser=f"{shop.site.url}/tester.html#{shop.api_url}")
    shop.api(f"/runs/{run['id']}/steps", name="log in", setup=True)
    wait_until(lambda: has_seen("/api/wait"))
    (profile,) = shop.scratch.glob("outside/pawmark-browser-*")
    shop.api(f"/runs/{run['id']}/steps", name="shop")
    shop.site.go_on.set()
    assert shop.site.closed.wait(120)
    shop.end(run)

    assert has_seen("/api/asked?200,200,200")
    shop.check_requests(run["baggage"])
    assert shop.reached("shops") >= {"total", "spread", "greet", "ask", "leave", "tidy", "arrive"}
    assert shop.due() == {}
    assert shop.due_after("web/plain.js", "idled", "idles") == set()
    assert shop.due_after("src/cart.ts", "0.9", "0.8") == set()
    assert shop.due_after("web/next.js", "waved", "waves") == set()
    assert shop.due_after("web/next.js", "arrived", "arrives") == {"shops"}
    assert shop.due_after("web/plain.js", "return flag", "return 1") == {"shops"}
    assert shop.due_after("web/worker.js", "/api/worker", "/api/toil") == {"shops"}
    assert shop.due_after("web/look.css", "teal", "red") == {"shops"}
    assert not profile.exists()
