"""`pawmark replay`."""

import json

import pytest

GIT = "git -c user.name=tester -c user.email=tester@example.test"


def commit(project, subject, edit="true"):
    project.edit(f"{edit}; git add -A; {GIT} commit -q --allow-empty -m '{subject}'")


@pytest.fixture
def history(project):
    project.edit("rmdir .git; git init -q")
    project.write({"a.txt": "1", "b.txt": "1", "build.sh": "true", ".gitignore": "*cache*"})
    project.tests(a="assert open('a.txt').read()", b="assert open('b.txt').read()")
    commit(project, "Begin")
    return project


def test_each_commit_gets_its_share_and_the_checkout_is_left_alone(history):
    commit(history, "Edit a", "echo 2 > a.txt")
    commit(history, "Break the build", "echo false > build.sh")
    commit(history, "Break b", "echo true > build.sh; : > b.txt")
    history.edit("echo dirty > b.txt")
    history.env["PAWMARK_REMOTE"] = str(history.scratch / "remote")
    found = history.report("replay", "--setup", "sh build.sh", "--", "pytest", "-q")
    rows = [(it.get("ran"), it.get("passed"), it.get("missed")) for it in found["commits"]]
    assert rows == [(1, True, []), (None, None, None), (1, False, [])]
    assert (found["share_of_tests"], found["failing"], found["missed"]) == (0.5, 1, 0)
    shares = [it["seconds"] / it["full_seconds"] for it in found["commits"] if "ran" in it]
    assert found["share_of_time"] == pytest.approx(sum(shares) / 2)
    assert history.shell("git status --porcelain --ignored").out == " M b.txt\n"
    assert not (history.scratch / "remote").exists()


def test_a_miss_is_named(history):
    history.write({"pawmark.toml": "ignore = ['b.txt']"})
    commit(history, "Break b unseen", ": > b.txt")
    result = history.shell("pawmark replay -- pytest -q")
    assert (result.code, "MISSED test_b.py::test_b" in result.out) == (1, True)
    assert history.shell("bash -o pipefail -c 'pawmark replay -- pytest -q | true'").code == 1


def test_settings_that_a_commit_links_to_are_left_alone(history):
    commit(history, "Link", "echo '# theirs' > $OUTSIDE/a.toml; ln -s $OUTSIDE/a.toml pawmark.toml")
    history.edit("rm pawmark.toml; echo '# today' > pawmark.toml; pawmark replay -- true")
    assert history.shell("cat $OUTSIDE/a.toml").out == "# theirs\n"


def test_tests_that_read_the_users_own_checkout_get_a_warning(history):
    commit(history, "Nothing")
    result = history.shell("pawmark replay --json -n 1 -- cat $PWD/a.txt")
    assert (json.loads(result.out)["measured"], "in your own checkout" in result.err) == (1, True)


def test_what_stops_a_replay_is_named(history):
    def complaint(flags):
        result = history.shell(f"pawmark replay {flags}")
        assert result.code == 2
        return result.err

    assert "two commits or more" in complaint("-- true")
    commit(history, "Nothing")
    assert "no commit nowhere" in complaint("--to nowhere -- true")
    assert "give --keep a new folder" in complaint("--keep . -- true")
    hopeless = history.shell("pawmark replay -- python -m no_runner")
    assert ("says little" in hopeless.out, "No module named" in hopeless.err) == (True, True)
    assert "no compiler" in complaint("--setup 'echo no compiler; false' -- true")
    assert "cannot find .venv/bin/pytest" in complaint("-- .venv/bin/pytest")
