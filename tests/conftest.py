import tempfile
from pathlib import Path

import pytest
from harness import Project, broken_tracers, cannot_run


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
