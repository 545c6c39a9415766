"""A collector and probed services, in a git repository of their own."""

import json
import os
import shlex
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

from harness import Project, wait_until

# No proxy of the machine may come between.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(url, data=None, **headers):
    """The status and the body."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        with OPENER.open(urllib.request.Request(url, data, headers), timeout=60) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Service:
    def __init__(self, process, port, log):
        self.process, self.port, self.log = process, port, log
        self.url = f"http://127.0.0.1:{port}"

    def get(self, path, run=None):
        """With a run, the request carries its baggage."""
        status, body = fetch(self.url + path, **({"baggage": run["baggage"]} if run else {}))
        assert status == 200, body
        return body.decode()

    def stop(self, how=signal.SIGTERM):
        """Returns the exit code."""
        self.process.send_signal(how)
        return self.process.wait(60)


class Fleet(Project):
    """Use it in `with`, which ends all that it started."""

    def __init__(self, scratch, runner="pytest-8"):
        super().__init__(scratch, runner=runner)
        self.started, self.collector, self.token = [], None, None
        for role in "AUTHOR", "COMMITTER":
            self.env.update({f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"})
        self.edit("git init -q; printf '__pycache__\\nnode_modules\\nbuild\\n' > .git/info/exclude")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for service in reversed(self.started):
            with suppress(ProcessLookupError):
                os.killpg(service.process.pid, signal.SIGKILL)
            service.process.wait()
            print(f"$ {service.process.args[-1]}\n{service.log.read_text(errors='replace')}")

    def commit(self):
        return self.shell("git add -A && git commit -qm work; git rev-parse HEAD").out.split()[-1]

    def launch(self, line, port=None, folder=".", **variables):
        """Starts a command, and waits until it listens on the port in `$PORT`."""
        port, log = port or free_port(), self.scratch / f"{len(self.started)}.log"
        with log.open("w") as output:
            process = self.start(
                f"exec {line}",
                cwd=self.root / folder,
                env={**self.env, "PORT": str(port), **variables},
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self.started.append(Service(process, port, log))
        wait_until(lambda: listens(port) or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        return self.started[-1]

    def serve(self):
        """Starts the collector, or starts it again on the same port."""
        address = self.root / ".pawmark" / "collector.json"
        address.unlink(missing_ok=True)
        port = self.collector and self.collector.port
        self.collector = self.launch("pawmark serve --listen $PORT", port)
        wait_until(address.exists)
        self.token = json.loads(address.read_text())["token"]
        return self.collector

    def service(self, name, command, flags="", **options):
        """Starts a probed service, and waits until the collector knows it."""
        service = self.launch(f"pawmark service --name {name} {flags} -- {command}", **options)
        self.wait_for(name)
        return service

    def wait_for(self, name):
        wait_until(lambda: self.services().get(name, {}).get("connected"))
        # A test that began at once could share the start-up's last set of hits.
        time.sleep(0.15)

    def services(self):
        return {it["name"]: it for it in self.api("/services")["services"]}

    def send(self, route, data=None, **headers):
        """The status and the body."""
        headers = {"authorization": f"Bearer {self.token}", **headers}
        return fetch(self.collector.url + route, data, **headers)

    def api(self, route, **fields):
        """Posts the fields, if there are any."""
        status, body = self.send(f"/api{route}", json.dumps(fields).encode() if fields else None)
        assert status == 200, body
        return json.loads(body)

    def begin(self, test, **fields):
        return self.api("/runs", test=test, **fields)

    def end(self, run, verdict="passed"):
        self.api(f"/runs/{run['id']}/end", verdict=verdict)

    @contextmanager
    def testing(self, test, **fields):
        run = self.begin(test, **fields)
        yield run
        self.end(run)

    def settled(self):
        """By test: its latest run, once the collector waits for no more reports."""

        def runs():
            return {it["name"]: it["last"] for it in self.api("/tests")["tests"] if it["last"]}

        wait_until(lambda: all(run["state"] != "waiting" for run in runs().values()))
        return runs()

    def footprint(self, test):
        """`functions` and `files`, from a record that must be complete."""
        run = self.settled()[test]
        assert (run["state"], run["problems"]) == ("complete", [])
        return self.api(f"/runs/{run['id']}/footprint")

    def functions(self, test, inherited=False):
        found = self.footprint(test)["functions"]
        return {it["name"] for it in found if it["inherited"] == inherited}

    def due(self, query=""):
        """By test that is to be repeated: the first reason."""
        self.settled()
        return {
            it["name"]: it["reason"] for it in self.api(f"/retest?{query}")["tests"] if it["runs"]
        }

    def due_after(self, path, old, new, query=""):
        """The names of the tests that one edit selects. The edit is then undone."""
        file = self.root / path
        text = file.read_text()
        assert old in text
        file.write_text(text.replace(old, new, 1))
        try:
            return set(self.due(query))
        finally:
            file.write_text(text)

    def manual(self, *words, **options):
        return self.shell(f"pawmark manual {shlex.join(words)}", **options)
