"""The records stay small, and stay true whatever happens to a run or to its disk."""

import os
import random
import resource
import shlex
import signal
import subprocess
import time
from contextlib import suppress

import pytest
from harness import broken_tracers, cannot_run

MANY = """
    import pytest
    @pytest.mark.parametrize("number", range(300))
    def test_many(number):
        assert open("rate").read()
"""


def test_gc_drops_old_records_before_those_in_use(project):
    project.write({"test_many.py": MANY})
    for rate in range(5):
        project.edit(f"echo {rate} > rate; {project.line()}")
    (project.root / ".pawmark/damaged-1.db").write_text("rubbish")
    whole = project.report("gc")
    assert (whole["dropped"], whole["leftover_bytes"]) == (0, 7)
    limit = whole["bytes"] * 3 // 4
    assert project.report("gc", "--max-size", str(limit))["dropped"] > 0
    assert (project.root / ".pawmark/records.db").stat().st_size <= limit
    assert project.report("status")["due"] == 0
    project.edit("echo 0 > rate")
    assert project.report("status")["due"] == 300


def test_a_run_keeps_the_limit_by_itself(project):
    project.write({"pawmark.toml": "max-size = '100 kB'", "test_many.py": MANY, "rate": "1"})
    assert "raise max-size" in project.run().err
    assert (project.root / ".pawmark/records.db").stat().st_size <= 100_000
    assert "300 passed" in project.run().out


NAMES = "abcd"


@pytest.fixture
def checks(project):
    """Each test fails if its file is empty."""
    project.write({"check.sh": f'echo $1 >> {project.log}; read line < "$1.txt"'})
    project.write({f"{name}.txt": "0\n" for name in NAMES})
    script = f"for it in {' '.join(NAMES)}; do pawmark test $it -- sh check.sh $it || bad=1; done"
    project.write({"all.sh": f"{script}; exit $bad"})
    project.command = "sh all.sh"
    return project


def test_a_limit_on_file_size_loses_no_failure(checks):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    checks.record("a b c d")
    for size in 1000, 33_000, 60_000:
        checks.edit(f": > a.txt; echo {size} > b.txt")
        result = checks.run(preexec_fn=limit)
        assert (result.code, {"a", "b"} <= set(result.ran)) == (1, True)
        result = checks.run()
        assert (result.code, "a" in result.ran, "damaged" in result.err) == (1, True, False)


def test_a_full_disk_loses_no_failure(checks):
    """The records lie on a small file system that only these commands see."""
    if checks.shell("unshare --mount mount -t tmpfs none /mnt").code:
        cannot_run("a small disk needs the right to mount in a namespace of its own")
    checks.record("a b c d")
    saved = checks.scratch / "records"
    checks.edit(f"cp -a .pawmark {saved}")
    for room in 0, 8, 36, 48, 64:
        checks.edit(f": > a.txt; echo {room} > b.txt")
        script = f"""
            mount -t tmpfs -o size=2m none .pawmark && cp -a {saved}/. .pawmark || exit 9
            cat /dev/zero > .pawmark/filler; truncate -s -{room}K .pawmark/filler
            {checks.line()}; status=$?
            rm -r .pawmark/filler {saved}; cp -a .pawmark {saved}; exit $status
        """
        result = checks.shell(f"unshare --mount bash -c {shlex.quote(script)}")
        assert (result.code, {"a", "b"} <= set(result.ran)) == (1, True)
        assert room or "has room" in result.err
        checks.edit(f"rm -r .pawmark; cp -a {saved} .pawmark")
        result = checks.run()
        assert (result.code, "a" in result.ran, "damaged" in result.err) == (1, True, False)
        assert "c" not in result.ran


def test_a_tiny_buffer_causes_no_wrong_skip(checks):
    """The files that matter are read while Pawmark is stopped, and its buffer is full."""
    flood = "for it in $(seq 200); do [ -e missing-$it ]; done"
    stopped = (
        f'[ -z "$PAWMARK_RING_KIB" ] || {{ read pid < {checks.scratch}/pid; kill -STOP $pid; }}'
    )
    resumed = '[ -z "$PAWMARK_RING_KIB" ] || kill -CONT $pid'
    check = f'{stopped}; {flood}; read line < "$1.txt"; bad=$?; {resumed}; exit $bad'
    checks.write({"check.sh": f"echo $1 >> {checks.log}; {check}"})
    if "ebpf" in broken_tracers():
        cannot_run(f"ebpf: {broken_tracers()['ebpf']}")
    checks.tracer = "ebpf"
    result = checks.shell(
        f"echo $$ > {checks.scratch}/pid; PAWMARK_RING_KIB=4 exec {checks.line()}"
    )
    assert (result.code, result.ran, "lost events" in result.err) == (0, list(NAMES), True)
    checks.edit(": > c.txt")
    checks.expect("a b c d", code=1)
    checks.expect("c", code=1)
    assert "from 1 to" in checks.shell(f"PAWMARK_RING_KIB=big {checks.line()}").err


def test_runs_that_are_killed_cause_no_wrong_skip(checks, request):
    chance, passed = random.Random(9), set()
    checks.env["PAWMARK_REMOTE"] = str(checks.scratch / "remote")
    began = time.monotonic()
    checks.expect("a b c d")
    seconds = time.monotonic() - began
    passed.update((name, "0\n") for name in NAMES)
    for _ in range(200 if request.config.getoption("--wide") else 20):
        state = {name: chance.choice(["", *(f"{it}\n" for it in range(9))]) for name in NAMES}
        checks.write({f"{name}.txt": text for name, text in state.items()})
        run = checks.start(f"exec {checks.line()}", start_new_session=True)
        with suppress(subprocess.TimeoutExpired):
            run.wait(chance.uniform(0, seconds))
        if run.poll() is None:
            chance.choice([os.kill, os.killpg])(run.pid, signal.SIGKILL)
        passed.update((name, state[name]) for name in checks.finish(run).ran if state[name])

        result = checks.run()
        assert {name for name in NAMES if (name, state[name]) not in passed} <= set(result.ran)
        assert (result.code, "damaged" in result.err) == (int("" in state.values()), False)
        assert "cannot" not in result.err
        passed.update(it for it in state.items() if it[1])
    checks.write({f"{name}.txt": "0\n" for name in NAMES})
    checks.run()
    checks.expect("")
