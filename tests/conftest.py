import random
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Project, broken_tracers, cannot_run


@pytest.fixture
def scratch():
    # Not `tmp_path`: Pawmark treats pytest's own folders as scratch.
    # The name ends up in files that tests edit, so it has only letters that no edit matches.
    name = "".join(random.SystemRandom().choices("JQZ", k=24))
    folder = Path(tempfile.gettempdir(), f"pawmark-test-{name}").resolve()
    folder.mkdir(mode=0o700)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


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
