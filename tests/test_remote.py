"""Records that are shared through a remote."""

import json
import shutil
import zlib
from contextlib import nullcontext

import pytest
from fleet import free_port
from harness import scratch_folder, wait_until
from remotes import another_checkout, fixed_server, s3_variables, seaweed, silent_server


@pytest.fixture(scope="module")
def s3():
    with scratch_folder() as folder, seaweed(folder) as port:
        yield port


@pytest.fixture
def shop(project):
    project.edit("git init -q")
    project.write({"a.txt": "1", "b.txt": "1"})
    project.tests(a="assert open('a.txt').read()", b="assert os.nice(0) < 19; open('b.txt')")
    project.env["PAWMARK_REMOTE"] = str(project.scratch / "remote")
    return project


@pytest.fixture(params=["folder", "s3"])
def shared(request, shop):
    if request.param == "s3":
        shop.env.update(s3_variables(request.getfixturevalue("s3")))
        # A new server is slow with its first requests.
        shop.write({"pawmark.toml": "[remote]\ntimeout = '2m'"})
        shop.env["PAWMARK_REMOTE"] += f"/{shop.scratch.name}"
    return shop


def packs(project):
    return sorted(project.scratch.glob("remote/v1/packs/*"))


def fail_b(project):
    """For no cause that Pawmark can see."""
    assert project.shell(f"nice -n 39 {project.line(flags='--all')}").code == 1


def test_a_fresh_clone_runs_nothing_and_then_what_the_first_would(shared):
    shared.expect("a b")
    clone = another_checkout(shared, "clone")
    assert "nothing changed" in clone.expect("").err
    clone.edit("echo 2 > a.txt")
    clone.expect("a", flags="--read-only")
    shared.edit("echo 2 > a.txt")
    shared.expect("a")


def test_eight_shards_that_push_at_once_lose_nothing(shared):
    names = [f"t{number:02}" for number in range(16)]
    shared.tests(**dict.fromkeys(names, "pass"))
    shards = [another_checkout(shared, f"shard{number}") for number in range(8)]
    runs = [it.start(it.line(flags=f"--shard {at}/8")) for at, it in enumerate(shards, 1)]
    results = [it.finish(run) for it, run in zip(shards, runs, strict=True)]
    assert [(it.code, "cannot" in it.err) for it in results] == [(0, False)] * 8
    assert results[-1].ran == ["a", "b", *names]
    shared.expect("")
    assert shared.report("gc", "--remote")["merged_packs"] >= 8
    another_checkout(shared, "late").expect("")


def test_push_and_pull_by_hand(shop):
    remote = shop.env.pop("PAWMARK_REMOTE")
    shop.expect("a b")
    assert "set PAWMARK_REMOTE" in shop.shell("pawmark push").err
    shop.write({"pawmark.toml": f"[remote]\nurl = '{remote}'"})
    assert [shop.report("push")["records"] for _ in range(2)] == [3, 0]
    clone = another_checkout(shop, "clone")
    assert [clone.report("pull")["records"] for _ in range(2)] == [3, 0]
    assert clone.report("status")["due"] == 0
    shutil.rmtree(remote)
    assert shop.report("push")["records"] == 3


def test_what_a_read_only_run_records_never_leaves(shop):
    shop.env["PAWMARK_READ_ONLY"] = "true"
    shop.expect("a b")
    assert "read-only" in shop.shell("pawmark push").err
    del shop.env["PAWMARK_READ_ONLY"]
    shop.edit("pawmark run -- pytest -q; pawmark gc --remote")
    assert packs(shop) == []


def test_a_failure_elsewhere_beats_an_earlier_pass_even_from_a_corrupt_pack(shop):
    shop.expect("a b")
    fail_b(shop)
    another_checkout(shop, "first").expect("a b", flags="--read-only")
    packs(shop)[-1].write_bytes(b"rubbish")
    second = another_checkout(shop, "second")
    assert "fails its checksum" in second.expect("a b").err
    second.edit("pawmark gc --remote")
    assert "checksum" not in another_checkout(shop, "third").expect("").err


def test_a_merged_pack_that_fits_its_checksum_but_cannot_be_read_holds_back_passes(shop):
    shop.expect("a b")
    older = packs(shop)[-1]
    time, blake3 = int(older.name.split("-")[0]) + 10**10, "4a9c4c22e793575b1533f06a58a4a07f"
    older.with_name(f"{time:019}-merged-{blake3}").write_bytes(b"rubbish")
    assert "checksum" not in another_checkout(shop, "fresh").expect("a b").err


def test_a_merge_holds_what_the_remote_had_whatever_the_store_has(shop):
    shop.expect("a b")
    trimmed = another_checkout(shop, "trimmed")
    trimmed.edit("pawmark pull; pawmark gc --max-size 1KB; pawmark gc --remote")
    another_checkout(shop, "first").expect("")
    trimmed.edit("pawmark pull")
    trimmed.env["PAWMARK_REMOTE"] += "-trusted"
    trimmed.edit("pawmark test other -- true; pawmark gc --remote")
    another_checkout(trimmed, "second").expect("a b")


@pytest.mark.parametrize("loss", ["deleted", "corrupt"])
def test_an_overruled_pass_is_not_pushed_again(shop, loss):
    shop.expect("a b")
    fail_b(another_checkout(shop, "failing"))
    if loss == "deleted":
        shop.edit("pawmark pull; rm -r $PAWMARK_REMOTE")
    else:
        packs(shop)[-1].write_bytes(b"rubbish")
        shop.edit("pawmark gc --remote")
    shop.edit("pawmark push")
    assert "b" in another_checkout(shop, "fresh").run().ran


def test_a_pass_elsewhere_does_not_clear_a_failure_here(shop):
    clone = another_checkout(shop, "clone")
    fail_b(shop)
    clone.expect("a b", flags="--all")
    assert "b" in shop.run().ran


def test_gc_keeps_a_failure_here_from_an_older_pass_elsewhere(shop):
    shop.expect("a b")
    shop.env["PAWMARK_READ_ONLY"] = "true"
    fail_b(shop)
    shop.edit("pawmark gc --max-size 100kB")
    shop.env["PAWMARK_READ_ONLY"] = ""
    another_checkout(shop, "other").edit("pawmark run -- true; pawmark gc --remote")
    assert "b" in shop.run().ran


def test_a_failure_beats_a_pass_that_began_later_and_ended_sooner(shop):
    wait = f"until [ -e {shop.scratch}/go ]; do sleep 0.01; done"
    shop.write({"pawmark.toml": f"ignore = ['{shop.scratch}/{{began,go}}']"})
    slow = (
        f"if os.nice(0) == 19:\n    os.system(': > {shop.scratch}/began; {wait}')\n    assert False"
    )
    shop.tests(b=slow)
    other = another_checkout(shop, "other")
    failing = shop.start(f"nice -n 39 {shop.line()}")
    wait_until((shop.scratch / "began").exists)
    assert other.run().code == 0
    (shop.scratch / "go").touch()
    assert shop.finish(failing).code == 1
    another_checkout(shop, "late").expect("b")


def test_a_failure_beats_a_pass_in_the_same_checkout_that_ends_later(shop):
    wait = f": > {shop.scratch}/began; until [ -e {shop.scratch}/go ]; do sleep 0.01; done"
    shop.write({"pawmark.toml": f"ignore = ['{shop.scratch}/{{began,go}}']"})
    shop.tests(b=f"assert os.nice(0) < 19\nos.system('{wait}')")
    passing = shop.start(shop.line())
    wait_until((shop.scratch / "began").exists)
    assert shop.shell(f"nice -n 39 {shop.line()}").code == 1
    (shop.scratch / "go").touch()
    assert shop.finish(passing).code == 0
    assert shop.report("status")["tests"][1]["code"] == "failed"
    assert "b" in another_checkout(shop, "late").run().ran


def test_no_content_nor_value_is_pushed(shop):
    shop.write({"a.txt": "SECRET-CONTENT"})
    shop.tests(c="assert os.environ['TOKEN']")
    shop.env["TOKEN"] = "SECRET-VALUE"
    shop.expect("a b c", "pytest -q -o junit_suite_name=$TOKEN")
    [plain] = [zlib.decompress(it.read_bytes()) for it in packs(shop)]
    assert (b"a.txt" in plain, b"TOKEN" in plain, b"SECRET" in plain) == (True, True, False)


def test_many_packs_become_one(shop):
    for number in range(34):
        shop.edit(f"pawmark test t{number} -- true")
    assert [it.name.split("-")[1] for it in packs(shop)] == ["merged", "passes"]
    clone = another_checkout(shop, "clone")
    assert "nothing changed" in clone.shell("pawmark test t0 -- true").err


BROKEN = {
    "down": (lambda: nullcontext(free_port()), "refused"),
    "slow": (silent_server, "did not answer"),
    "forbidden": (lambda: fixed_server(403), "cannot pu"),
    "confused": (lambda: fixed_server(200, b"<html"), "cannot pull"),
}


@pytest.mark.parametrize("how", BROKEN)
def test_a_broken_remote_costs_a_warning_and_a_shard_runs_all(shop, how):
    server, warning = BROKEN[how]
    shop.write({"pawmark.toml": "[remote]\ntimeout = '1s'"})
    with server() as port:
        shop.env.update(s3_variables(port))
        result = shop.expect("a b", flags="--shard 1/2")
        assert (warning in result.err, "runs all due tests" in result.err) == (True, True)
        pulled = shop.shell("pawmark pull --json")
    assert (pulled.code, bool(json.loads(pulled.out)["error"])) == (0, True)


def test_shards_distrust_a_server_without_conditional_writes(shop):
    with fixed_server(200, b"<ListBucketResult></ListBucketResult>") as port:
        shop.env.update(s3_variables(port))
        assert "conditional writes" in shop.expect("a b", flags="--shard 2/2").err
