"""A suite with flaky tests of known causes among stable ones.

`BAD` decides which way each flaky test goes. It is a clock as far as Pawmark can tell.
"""

import socket
import threading
from contextlib import contextmanager

from fleet import free_port

HEAD = """import builtins, os, socket, subprocess, threading, shop
BAD = {bad}
def listen(port):
    return socket.create_server(("127.0.0.1", port))
"""

# By name: the cause, the other test that its evidence names, and the body.
FLAKY = {
    "reads_settings": ("file", "writes_settings", "assert open('settings').read() == 'plain'"),
    "wants_no_lock": (
        "file",
        "takes_lock",
        "assert not os.path.exists(os.environ['OUTSIDE'] + '/lock')",
    ),
    "lists_uploads": ("file", "uploads", "assert os.listdir('uploads') == ['first']"),
    "binds_a_port": ("port", "leaks_a_server", "listen({leaked}).close()"),
    "needs_a_server": (
        "port",
        "starts_a_server",
        "socket.create_connection(('127.0.0.1', {shared})).close()",
    ),
    "asks_a_peer": (
        "peer",
        "",
        "with socket.create_connection(('127.0.0.1', {peer})) as it: assert it.recv(9) == b'good'",
    ),
    "asks_through_a_child": (
        "peer",
        "",
        "assert subprocess.getoutput(\"bash -c 'cat < /dev/tcp/127.0.0.1/{peer}'\") == 'good'",
    ),
    "races": ("threads", "", "assert race(2)"),
    "races_in_a_pool": (
        "threads",
        "",
        "from concurrent.futures import ThreadPoolExecutor as P\n"
        "    with P() as pool: assert not pool.submit(BAD).result()",
    ),
    "reads_a_variable": ("input", "REGION", "assert os.environ['REGION'] == 'eu'"),
    "reads_the_home": (
        "input",
        "~/.shoprc",
        "assert open(os.path.expanduser('~/.shoprc')).read() == 'good'",
    ),
    "tosses_a_coin": ("unknown", "", "assert not BAD()"),
}

# These always pass.
CULPRITS = {
    "writes_settings": "open('settings', 'w').write('odd' if BAD() else 'plain')",
    "takes_lock": "BAD() and open(os.environ['OUTSIDE'] + '/lock', 'w').close()",
    "uploads": "BAD() and open('uploads/second', 'w').close()",
    "leaks_a_server": "builtins.leak = listen({leaked}); BAD() or builtins.leak.close()",
    "starts_a_server": "builtins.server = BAD() or listen({shared})",
}

RACE = """def race(count):
    threads = [threading.Thread(target=int) for _ in range(count)]
    [it.start() for it in threads], [it.join() for it in threads]
    return not BAD()
"""

# Stable tests do the same kinds of things.
STABLE = [
    "assert shop.total({n}) == {n}",
    "assert open('data/{n}.txt').read() == 'good'",
    "(tmp_path / 'a').write_text('a'); assert (tmp_path / 'a').read_text()",
    "listen(0).close()",
    "it = threading.Thread(target=int); it.start(); it.join()",
    "socket.create_connection(('127.0.0.1', {peer})).close()",
    "assert os.environ['REGION']",
    "subprocess.run(['sh', 'check.sh'], check=True)",
    "assert open('settings').read()",
    "assert not os.path.exists('missing/{n}')",
]


@contextmanager
def peer(answer):
    """A server outside the run, which says what `answer` gives."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            while True:
                try:
                    client, _ = server.accept()
                except OSError:
                    return
                with client:
                    client.sendall(answer())

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield server.getsockname()[1]
        finally:
            server.shutdown(socket.SHUT_RDWR)
            thread.join()


def plant(project, peer_port):
    ports = {"peer": peer_port, "leaked": free_port(), "shared": free_port()}
    head = HEAD.format(bad="lambda: os.nice(0) == 19") + RACE
    stable = {f"stable_{n}": STABLE[n % 10].format(n=n, **ports) for n in range(100)}
    flaky = {name: body for name, (_, _, body) in FLAKY.items()}
    for file, bodies in {"a": CULPRITS, "b": flaky, "c": stable}.items():
        tests = (f"def test_{name}(tmp_path):\n    {it}\n" for name, it in bodies.items())
        project.write({f"test_{file}.py": head + "".join(tests).format(**ports)})
    project.write({f"data/{n}.txt": "good" for n in range(1, 100, 10)})
    project.write({"shop.py": "def total(n):\n    return n\n", "check.sh": "true"})
    project.write({"uploads/first": "", "settings": "plain"})


def run(project, is_bad):
    (project.scratch / "home/.shoprc").write_text("bad" if is_bad else "good")
    project.edit("rm -f uploads/second $OUTSIDE/lock")
    line = f"REGION={'us' if is_bad else 'eu'} nice -n {39 * is_bad} {project.line(flags='--all')}"
    return project.shell(line)
