"""Remotes on loopback, and further checkouts that share them."""

import json
import shutil
import socket
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fleet import free_port
from harness import Project, installed, wait_until

KEY, SECRET = "pawmark", "for-tests"


def another_checkout(project, name):
    """At another path, with new dates, another home and no records."""
    other = Project(project.scratch / name, project.tracer)
    scratch = shutil.ignore_patterns(".pawmark", "__pycache__", ".pytest_cache")
    shutil.copytree(project.root, other.root, False, scratch, shutil.copy, dirs_exist_ok=True)
    other.env = {**project.env, "HOME": other.env["HOME"]}
    other.command, other.log = project.command, project.log
    return other


def s3_variables(port):
    """With keys, so that no client goes looking for a machine's own."""
    return {
        "PAWMARK_REMOTE": "s3://records/shop",
        "PAWMARK_AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "PAWMARK_AWS_ACCESS_KEY_ID": KEY,
        "PAWMARK_AWS_SECRET_ACCESS_KEY": SECRET,
    }


def takes_objects(port):
    try:
        for path in "records", "records/ready":
            request = urllib.request.Request(f"http://127.0.0.1:{port}/{path}", b"x", method="PUT")
            try:
                urllib.request.urlopen(request, timeout=5).close()
            except urllib.error.HTTPError as error:
                if error.code != 409:
                    raise
    except OSError:
        return False
    return True


@contextmanager
def seaweed(folder):
    """A real S3 server. Yields its port."""
    servers = "master", "volume", "filer", "s3"
    ports = {f"{it}.port{kind}": free_port() for it in servers for kind in ("", ".grpc")}
    line = [installed("weed", "seaweedfs") / "weed", "server", "-s3", f"-dir={folder}"]
    line += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.volumeSizeLimitMB=16"]
    line += ["-s3.port.iceberg=0", "-s3.config=s3.json", "-master.telemetry=false"]
    line += [f"-{name}={port}" for name, port in ports.items()]
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    users = [{"name": "tests", "credentials": keys}, {"name": "anonymous"}]
    users = [{**it, "actions": ["Admin", "Read", "List", "Write"]} for it in users]
    (folder / "s3.json").write_text(json.dumps({"identities": users}))
    with open(folder / "log", "w") as log:
        server = subprocess.Popen(line, cwd=folder, stdout=log, stderr=log)
    try:
        wait_until(lambda: server.poll() is not None or takes_objects(ports["s3.port"]))
        assert server.poll() is None, (folder / "log").read_text()
        yield ports["s3.port"]
    finally:
        server.kill()
        server.wait()


@contextmanager
def silent_server():
    """It takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@contextmanager
def fixed_server(status, body=b""):
    """It gives one answer to every request."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
