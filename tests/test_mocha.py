"""What is particular to Mocha, whose test files share one process."""

import node
import pytest
from node import NodeProject


@pytest.fixture(params=["MOCHA_10", "MOCHA_12", "MOCHA_NEWEST"])
def mocha(request, scratch):
    return NodeProject(scratch, getattr(node, request.param))


def test_a_hook_at_the_root_counts_for_all(mocha):
    mocha.tests(a="assert.equal(globalThis.one ?? 1, 1);", b="")
    mocha.record("a b")
    mocha.tests("beforeEach(() => { globalThis.one = 1; });", c="")
    mocha.expect("a b c")
    mocha.edit("sed -i 's/one = 1/one = 2/' c.test.js")
    mocha.expect("a b c", code=1)


def test_what_a_file_does_to_a_global_counts_for_all(mocha):
    mocha.tests(a="assert.equal(one(), 1);")
    mocha.tests("function one() { return 1; }\nglobalThis.one = one;", b="")
    mocha.record("a b")
    mocha.edit("sed -i 's/works/still works/' b.test.js")
    mocha.expect("b")
    mocha.edit("sed -i 's/return 1/return 2/' b.test.js")
    mocha.expect("a b", code=1)


def test_a_source_that_mentions_the_probes_counts_like_any_other(mocha):
    mocha.write({"one.cjs": "exports.one = () => 1; // not __pawmark__(1)\n"})
    mocha.tests(a='assert.equal((await import("./one.cjs")).one(), 1);')
    mocha.record("a")
    mocha.edit("sed -i 's/=> 1/=> 2/' one.cjs")
    mocha.expect("a", code=1)


def test_a_required_file_and_flags_for_node(mocha):
    mocha.write({"set-up.cjs": "globalThis.one = () => 1;"})
    mocha.command += " --require ./set-up.cjs --no-warnings --fail-zero"
    mocha.tests(a="", b="assert.equal(one(), 1);")
    mocha.record("a b")
    mocha.edit("sed -i s/1/2/ set-up.cjs")
    result = mocha.run()
    assert ("b" in result.ran, result.code) == (True, 1)


def test_tests_that_a_failure_kept_from_running_stay_due(mocha):
    mocha.command += " --bail"
    failing = (
        'describe("s", () => { after(() => assert(fs.existsSync("ok"))); it("t", () => {}); });'
    )
    mocha.tests(a="")
    mocha.modules({"b.test.js": mocha.test_file("RAN(b);", failing)})
    mocha.modules({"c.test.js": 'describe("c", () => it("c", () => { RAN(c); }));'})
    mocha.expect("a b", code=1)
    mocha.edit("touch ok")
    assert {"b", "c"} <= set(mocha.run().ran)


def test_only_vouches_for_no_file(mocha):
    mocha.tests(a="")
    mocha.modules({"b.test.js": 'it.only("b", () => { RAN(b); });'})
    assert "Mocha runs with .only" in mocha.expect("b").err
    mocha.edit("sed -i s/.only// b.test.js")
    mocha.expect("a b")


def test_parallel_workers_keep_values_too(mocha):
    mocha.command += " --parallel --jobs 2"
    lib = "let k;\nconst work = () => 1;\nexport const f = () => (k ??= work());"
    mocha.modules({"lib.js": lib + "\nexport const g = () => 0;"})
    users = dict.fromkeys("bcd", "assert.equal(lib.f(), 1);")
    mocha.tests('import * as lib from "./lib.js";', a="lib.g();", **users)
    mocha.record("a b c d")
    mocha.edit("echo >> b.test.js")
    mocha.expect("b")
    mocha.edit("echo >> lib.js")
    mocha.expect("")
    mocha.edit("sed -i 's/=> 1/=> 2/' lib.js")
    mocha.expect("b c d", code=3)


@pytest.mark.parametrize("closing", ["describe('s', () => { HOOK it('t', () => {}); });", "HOOK"])
def test_a_server_that_a_skipped_file_opened_does_not_keep_mocha_running(mocha, closing):
    server = (
        'import net from "node:net";\nconst server = net.createServer().listen(0, "127.0.0.1");\n'
    )
    mocha.tests(
        server + closing.replace("HOOK", "after(() => { RAN(closed); server.close(); });"), a=""
    )
    mocha.expect("a closed")
    mocha.expect("closed" if closing == "HOOK" else "", f"{mocha.command} --reporter dot")
