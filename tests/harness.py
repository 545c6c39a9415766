"""Small projects in scratch folders, run through the real `pawmark`."""

import functools
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import tempfile
import textwrap
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("PAWMARK_BINARY", REPOSITORY / "target" / "debug" / "pawmark"))
TOOLS = REPOSITORY / "target" / "tools"
# The environments that scripts/setup makes. Each has another Python, where the machine has several.
RUNNERS = ["pytest-7", "pytest-8", "pytest-9", "newest"]
WHOLE_FILES = "--granularity file"

# `RAN` in a test becomes a statement that logs its name outside the project.
RAN = {
    ".py": 'print("{name}", file=open("{log}", "a", buffering=1))',
    ".java": 'try (java.io.Writer log = new java.io.FileWriter("{log}", true)) '
    '{{ log.write("{name} "); }} catch (java.io.IOException e) {{ throw new Error(e); }}',
    ".kt": 'java.io.File("{log}").appendText("{name} ")',
    ".go": 'if log, err := os.OpenFile("{log}", os.O_APPEND|os.O_WRONLY, 0); err == nil '
    '{{ log.WriteString("{name} ") }}',
    ".rs": 'std::io::Write::write_all(&mut std::fs::File::options().append(true).open("{log}")'
    '.unwrap(), b"{name} ").unwrap()',
    ".c": '{{ FILE *log = fopen("{log}", "a"); fputs("{name} ", log); fclose(log); }}',
    ".cc": 'std::ofstream("{log}", std::ios::app) << "{name} "',
    ".sh": 'echo {name} >> "{log}"',
}


def cannot_run(why):
    if os.environ.get("CI"):
        pytest.fail(why)
    pytest.skip(f"NOT RUN: {why}")


def installed(program, tool=None):
    """The folder of a program: in one of the tools that scripts/setup installs, or else on PATH."""
    found = shutil.which(program, path=TOOLS / (tool or program) / "bin") or shutil.which(program)
    if not found:
        cannot_run(f"{program} is not installed; scripts/test installs it, or says what that needs")
    return Path(found).parent


@functools.cache
def broken_tracers():
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([BINARY, "doctor", "--json"], cwd=folder, capture_output=True)
    return {it["name"]: it["detail"] for it in json.loads(done.stdout)["checks"] if not it["ok"]}


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "waited three minutes in vain"
        time.sleep(0.01)


@contextmanager
def scratch_folder():
    # Not `tmp_path`: Pawmark treats pytest's own folders as scratch.
    # The name ends up in files that tests edit, so it has only letters that no edit matches.
    name = "".join(random.SystemRandom().choices("JQZ", k=24))
    folder = Path(tempfile.gettempdir(), f"pawmark-test-{name}").resolve()
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@dataclass
class Result:
    code: int
    out: str
    err: str
    ran: list


class Project:
    def __init__(self, scratch, tracer="auto", runner="pytest-8"):
        self.scratch, self.tracer = scratch, tracer
        self.root, self.log = scratch / "project", scratch / "ran.log"
        for folder in (self.root / ".git", scratch / "home", scratch / "outside"):
            folder.mkdir(parents=True)
        self.log.touch()
        self.command, self.flags = "pytest -q", ""
        self.options = {}
        self.env = {name: it for name, it in os.environ.items() if name.startswith(("PIP_", "UV_"))}
        self.env.update(
            PATH=f"{BINARY.parent}:{TOOLS / runner / 'bin'}:/usr/bin:/bin",
            HOME=str(scratch / "home"),
            OUTSIDE=str(scratch / "outside"),
            LANG="C.UTF-8",
        )

    def add_to_path(self, folder):
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            ran = RAN.get(path.suffix, RAN[".sh"]).format(name=r"\1", log=self.log)
            path.write_text(re.sub(r"RAN\((\w+)\)", ran, textwrap.dedent(text).lstrip("\n")))

    def tests(self, **bodies):
        """Writes one file for each test. They run in the order of their names."""
        for name, body in bodies.items():
            body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
            imports = "import os, subprocess, sys"
            self.write(
                {f"test_{name}.py": f"{imports}\ndef test_{name}():\n    RAN({name})\n{body}\n"}
            )

    def start(self, line, **options):
        self.log.write_text("")
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.root, "env": self.env, **pipes, **self.options, **options}
        # A shell starts background jobs with SIGINT ignored, and children would inherit that.
        command = ["/usr/bin/env", "--default-signal=INT", "bash", "-c", line]
        return subprocess.Popen(command, text=True, errors="replace", **options)

    def finish(self, process):
        try:
            out, err = process.communicate(timeout=180)
        finally:
            process.kill()
        print(f"$ {process.args[-1]}\n{out}{err}")
        return Result(process.returncode, out, err, sorted(self.log.read_text().split()))

    def shell(self, line, **options):
        return self.finish(self.start(line, **options))

    def edit(self, line):
        assert self.shell(line).code == 0

    def line(self, command=None, flags=""):
        return (
            f"pawmark run --tracer {self.tracer} {self.flags} {flags} -- {command or self.command}"
        )

    def run(self, command=None, flags="", **options):
        return self.shell(self.line(command, flags), **options)

    def expect(self, names, command=None, flags="", code=0):
        """Runs the command, and checks exactly which tests ran."""
        result = self.run(command, flags)
        assert (result.ran, result.code) == (sorted(names.split()), code)
        return result

    def record(self, names, command=None):
        """Runs the tests, and checks that a second run has nothing to do."""
        self.expect(names, command)
        self.expect("", command)

    def expect_no_start(self, command=None):
        """A build's first run changes what its second finds, so this allows for one more."""
        self.expect("", command)
        assert "nothing changed" in self.expect("", command).err

    def report(self, *arguments):
        return json.loads(self.shell(f"pawmark --json {shlex.join(arguments)}").out)
