import functools
import json
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BINARY, Project, cannot_run


@functools.cache
def broken_tracers():
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([BINARY, "doctor", "--json"], cwd=folder, capture_output=True)
    return {it["name"]: it["detail"] for it in json.loads(done.stdout)["checks"] if not it["ok"]}


@pytest.fixture
def scratch():
    # Not `tmp_path`: Pawmark treats pytest's own folders as scratch.
    with tempfile.TemporaryDirectory(prefix="pawmark-test-") as folder:
        yield Path(folder).resolve()


@pytest.fixture
def project(scratch):
    return Project(scratch)


@pytest.fixture(params=["ebpf", "ptrace"])
def traced(request, scratch):
    """A project for each tracer."""
    if request.param in broken_tracers():
        cannot_run(f"{request.param}: {broken_tracers()[request.param]}")
    return Project(scratch, tracer=request.param)


@pytest.fixture(params=["pytest-7", "pytest-8", "pytest-9"])
def suite(request, scratch):
    """A project for each version of pytest."""
    return Project(scratch, runner=request.param)
