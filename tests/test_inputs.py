"""Each kind of input, seen by each tracer, for a command with no adapter."""

import socket

import pytest

# By name: the set-up, the command's script, an edit that cannot matter, and one that can.
CASES = {
    "content": ("echo 1 > a", "cat a", "touch a; echo 2 > b", "echo 2 > a"),
    "same size and date": (
        "echo 1 > a; touch -d 2020-01-01 a",
        "cat a",
        "cp -p a b; mv b a",
        "echo 2 > a; touch -d 2020-01-01 a",
    ),
    "deletion": ("echo 1 > a", "cat a || :", ": > b", "rm a"),
    "mode": ("echo 1 > a", "test -x a || :", "chmod g+w a", "chmod +x a"),
    "stat": ("echo 1 > a", "test -s a || :", "touch a", ": > a"),
    "absence": (":", "cat d/a || :", "mkdir d", ": > d/a"),
    "listing": ("mkdir d; : > d/a", "echo d/*", "echo 1 > d/a; mkdir d/__pycache__", ": > d/b"),
    "kind of an entry": ("mkdir d; : > d/a", "find d -type d", ": > b", "rm d/a; mkdir d/a"),
    "link": ("mkdir 1 2; : > 1/a; : > 2/a; ln -s 1 l", "cat l/a", "echo > 2/a", "ln -sfn 2 l"),
    "link's target": ("mkdir d; : > d/a; ln -s d/a l", "cat l", ": > d/b", "echo > d/a"),
    "dangling link": ("ln -s a l", "cat l || :", ": > b", ": > a"),
    "dots after a link": (
        "mkdir -p d/e; : > d/a; : > a; ln -s d/e l",
        "cat l/../a",
        "echo > a",
        "echo > d/a",
    ),
    "dots after nothing": (": > a", "cat d/../a || :", ": > b", "mkdir d"),
    "file as a folder": (": > a", "cat a/b a/ || :", ": > b", "rm a; mkdir a"),
    "program on the path": (
        "mkdir bin",
        "PATH=$PWD/bin:$PATH; cat /dev/null",
        ": > bin/dog",
        "cp /bin/true bin/cat",
    ),
    "interpreter": (
        'cp /bin/sh sh; echo "#!$PWD/sh" > s; chmod +x s',
        "./s",
        "touch sh",
        "cp /bin/bash sh",
    ),
    "outside the project": (": > $OUTSIDE/a", "cat $OUTSIDE/a", ": > a", "echo > $OUTSIDE/a"),
    "through /proc": (": > a", "cat /proc/self/cwd/a", ": > b", "echo > a"),
    "odd name": (": > $'\\xff\\n a'", "cat ?*a", "touch ?*a", "echo > $'\\xff\\n a'"),
    "long path": (
        "d=$(printf '%0200d/' $(seq 18)); mkdir -p $d; : > $d/a",
        "cat $(printf '%0200d/' $(seq 18))a",
        ": > b",
        "echo > $(printf '%0200d/' $(seq 18))a",
    ),
    "own temporary files": (
        ": > a",
        "d=$(mktemp -d); cp a $d/x; mv $d/x $d/y; ls $d; cat $d/y; rm -r $d",
        ": > b",
        "echo > a",
    ),
    "own link": (
        ": > a",
        "d=$(mktemp -d); ln -s $PWD/a $d/l; cat $d/l; rm -r $d",
        ": > b",
        "echo > a",
    ),
    "own renamed folder": (
        ": > a",
        "d=$(mktemp -d); mkdir $d/1; cp a $d/1; mv $d/1 $d/2; cat $d/2/*; rm -r $d",
        ": > b",
        "echo > a",
    ),
    "deleted output": (":", "mkdir -p out; echo 1 > out/a", ": > b", "rm out/a"),
    "edited output": (":", "echo 1 > a", "touch a", "echo 2 > a"),
    "opened for writing, left alone": ("echo 1 > a", "cat 0<> a", ": > b", "echo 2 > a"),
    "a cache beside saved examples": (
        "mkdir -p .hypothesis/examples",
        "cat .hypothesis/cache .hypothesis/examples/* || date +%N > .hypothesis/cache",
        "echo > .hypothesis/cache",
        ": > .hypothesis/examples/a",
    ),
    "appended to": (": > log", "echo 1 >> log || :", "rm log", "mkdir log"),
    "no folder to write in": (":", "echo > d/a || :", ": > b", "mkdir d"),
    "no folder to make one in": (":", "mkdir d/e || :", ": > b", "mkdir d"),
    "no folder to move to": (":", ": > a; mv a d/a || rm a", ": > b", "mkdir d"),
    "too full to remove": ("mkdir d; : > d/a", "rmdir d || :", "echo > d/a", "rm d/a"),
    "too full to replace": ("mkdir d e; : > d/a", "mv -T e d || :", "echo > d/a", "rm d/a"),
    "background child": (": > a", "(cat a &) ; sleep 0.2", ": > b", "echo > a"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_change_reruns_the_command_and_nothing_else_does(traced, case):
    setup, script, harmless, harmful = CASES[case]
    traced.command = "sh check.sh"
    traced.write({"check.sh": f"RAN(check)\n{script}\n"})
    traced.edit(setup)
    traced.record("check")
    traced.edit(harmless)
    traced.expect("")
    traced.edit(harmful)
    traced.expect("check")


@pytest.fixture
def script(traced):
    def write(text):
        traced.write({"check.sh": f"RAN(check)\n{text}\n"})
        traced.command = "sh check.sh"
        return traced

    return write


def test_going_back_to_an_earlier_state_reruns_nothing(script):
    project = script("cat a")
    for content, expected in [(1, "check"), (2, "check"), (1, ""), (2, "")]:
        project.edit(f"echo {content} > a")
        project.expect(expected)


@pytest.mark.parametrize("flag", ["-L", "-P"])
def test_a_hard_link_to_a_link_shows_its_target(script, flag):
    project = script(f"ln {flag} l h; cat h; rm h")
    project.edit(": > a; ln -s a l")
    project.expect("check")
    project.edit("echo > a")
    project.expect("check")
    assert "a" in project.report("export")["tests"][0]["files"]


def test_removing_a_folder_needs_it_empty(script):
    project = script("rmdir d && mkdir d")
    project.edit("mkdir d")
    # Only a look from before the run shows what was there.
    for _ in range(2):
        project.shell(project.line())
    project.expect("")
    project.edit(": > d/a")
    project.expect("check", code=1)


def test_failing_to_remove_the_temporary_folder_does_not_list_it(script):
    project = script('rmdir "$TMPDIR" || :')
    project.env["TMPDIR"] = project.env["OUTSIDE"]
    project.edit(": > $OUTSIDE/a")
    project.record("check")
    project.edit(": > $OUTSIDE/b")
    project.expect("")


def test_a_pipe_counts_under_any_name(script):
    project = script("cat /dev/stdin")
    for _ in range(2):
        assert project.shell(f"echo fed | {project.line()}").out == "fed\n"


def test_a_later_failure_beats_an_earlier_pass(script):
    project = script("test ! -e /proc/self/fd/7")
    project.record("check")
    assert project.shell(project.line(flags="--all") + " 7< /dev/null").code == 1
    project.expect("check")


def test_variables_count_unless_they_are_volatile(script):
    project = script(":")
    project.record("check")
    project.env.update(TERM="vt100", GITHUB_RUN_ID="7")
    project.expect("")
    project.env["RATE"] = "secret-value"
    assert "RATE appeared" in project.expect("check").err
    stored = b"".join(file.read_bytes() for file in (project.root / ".pawmark").iterdir())
    assert b"RATE" in stored
    assert b"secret-value" not in stored
    project.env["PAWMARK_RATE"] = "1"
    assert "PAWMARK_RATE appeared" in project.expect("check").err


def test_a_file_that_is_read_and_rewritten_keeps_it_due(script):
    project = script("n=$(cat count); echo $((n + 1)) > count")
    project.edit("echo 0 > count")
    for _ in range(3):
        project.expect("check")


@pytest.mark.parametrize(
    ("during", "after"),
    [
        ("echo 2 > d/a", ":"),
        ("echo 2 > d/a", "echo 1 > d/a"),
        ("mv d old; mv other d", ":"),
        ("mv d old; mv other d", "mv d other; mv old d"),
    ],
)
def test_an_edit_during_the_run_spoils_the_record(script, during, after):
    project = script("cat d/a; until [ -e ../outside/__pycache__ ]; do sleep 0.01; done; cat d/a")
    project.edit("mkdir d other; echo 1 > d/a; echo 2 > other/a")
    process = project.start(project.line())
    assert process.stdout.readline() == "1\n"
    # The script waits for a scratch name, so the edit is the only reason to run again.
    project.edit(f"{during}; mkdir $OUTSIDE/__pycache__")
    assert project.finish(process).code == 0
    project.edit(after)
    project.record("check")


def test_piped_input_is_never_taken_as_unchanged(script):
    project = script("cat")
    project.record("check")
    for _ in range(2):
        result = project.shell(f"echo hello | {project.line()}")
        assert (result.ran, result.out) == (["check"], "hello\n")


def test_a_peer_outside_the_run_keeps_it_due_unless_trusted(script):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        project = script(f"bash -c ': < /dev/tcp/127.0.0.1/{port}'")
        project.expect("check")
        assert f"talks to 127.0.0.1:{port}" in project.expect("check").err
        project.write({"pawmark.toml": f"trust = ['*:{port}']"})
        project.record("check")


def test_a_refused_connection_keeps_it_due(script):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        project = script(f"bash -c ': < /dev/tcp/127.0.0.1/{unused.getsockname()[1]}' || :")
        project.expect("check")
        project.expect("check")


def test_records_hold_in_another_checkout(script):
    project = script("cat a")
    project.edit("echo 1 > a")
    project.record("check")
    project.edit("cp -r . ../copy")
    project.root = project.scratch / "copy"
    project.expect("")
    project.edit("echo 2 > a")
    project.expect("check")
