import pytest
import repeats
from harness import RUNNERS, TOOLS, Project, broken_tracers, cannot_run, scratch_folder


def pytest_addoption(parser):
    parser.addoption("--wide", action="store_true", help="repeat tests on all versions and tools")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--wide"):
        items[:], left_out = repeats.split(items)
        config.hook.pytest_deselected(items=left_out)


@pytest.fixture
def scratch():
    with scratch_folder() as folder:
        yield folder


@pytest.fixture
def project(scratch):
    return Project(scratch)


@pytest.fixture(params=["ebpf", "ptrace"])
def traced(request, scratch):
    """A project for each tracer."""
    if request.param in broken_tracers():
        cannot_run(f"{request.param}: {broken_tracers()[request.param]}")
    return Project(scratch, tracer=request.param)


@pytest.fixture(scope="module", params=RUNNERS)
def runner(request):
    if request.param == "newest" and not (TOOLS / "newest" / "installed").exists():
        cannot_run("scripts/test installs the newest Python only where micromamba is on PATH")
    return request.param


@pytest.fixture
def suite(runner, scratch):
    """A project for each version of pytest and Python."""
    return Project(scratch, runner=runner)
