"""What the runners of JavaScript have in common: inputs, failures, variables and ways in."""

import node
import pytest
from harness import broken_tracers, cannot_run
from node import NodeProject

LIB = 'import * as lib from "./lib.js";'
SHOP = {"lib.js": "export function f() { return 1; }\nexport function g() { return 0; }"}
EACH_KIND = ["JEST_30", "VITEST_4", "MOCHA_10", "NODE"]


@pytest.fixture(params=EACH_KIND)
def each(request, scratch):
    return NodeProject(scratch, getattr(node, request.param))


def shop(project):
    project.modules(SHOP)
    project.tests(LIB, a="assert.equal(lib.g(), 0);", b="assert.equal(lib.f(), 1);")
    return project


@pytest.mark.parametrize("runner", ["JEST_29", "VITEST_3", "MOCHA_12", "NODE_CJS"])
def test_a_failure_stays_due_under_ptrace(scratch, runner):
    if "ptrace" in broken_tracers():
        cannot_run(broken_tracers()["ptrace"])
    project = shop(NodeProject(scratch, getattr(node, runner), "ptrace"))
    project.record("a b")
    project.edit("sed -i 's/return 1/return 2/' lib.js")
    assert "the function f in lib.js:1 changed" in project.expect("b", code=1).err
    project.expect("b", code=1)
    # The runner starts, and has nothing to do.
    project.edit("sed -i 's/return 2; }/return 1; } /' lib.js")
    assert "ran 0 tests, skipped 2" in project.expect("").err


def test_test_files_come_and_go_alone(each):
    shop(each).record("a b")
    each.tests(c="")
    each.expect("c")
    each.edit("echo '// More.' >> a.test.js; echo > notes.md")
    each.expect("a")
    each.edit("rm a.test.js")
    each.expect("")


def test_a_variable_selects_its_readers(each):
    reader = 'assert.equal(process.env.{} ?? "1", "1");'
    each.tests(a="", b=reader.format("RATE"), c=reader.format("PAWMARK_RATE"))
    each.record("a b c")
    each.env["UNREAD"] = "1"
    each.expect("")
    each.env.update(RATE="2", PAWMARK_RATE="2")
    each.expect("b c", code=1)


def test_going_through_all_variables_counts_them_all(each):
    # Jest 30 has variables that cannot be cloned.
    copy = (
        "Object.assign({}, process.env)"
        if each.runner.kind == "jest"
        else "structuredClone(process.env)"
    )
    each.tests(a="", b=f"assert(!('NEW' in {copy}));", c="({ ...process.env });")
    each.record("a b c")
    each.env["NEW"] = "1"
    each.expect("b c", code=1)


def test_tests_see_nothing_of_pawmark(each):
    source = "export function f(a) { if (a) return () => 1; }\nlet k;\nexport const g = () => k++;"
    each.modules({"lib.js": source})
    each.tests(
        LIB + '\nimport { execFileSync } from "node:child_process";',
        a="""
        const seen = [lib.f, lib.f(1), lib.g, Function.prototype.toString, process.execArgv];
        const names = ["PATH", "NODE_OPTIONS", "PYTHONPATH", "GODEBUG", "MAVEN_OPTS"];
        seen.push(names.map((name) => process.env[name]));
        seen.push(Object.keys(globalThis).includes("__pawmark__"));
        seen.push((execFileSync("env") + Object.keys(process.env)).match(/pawmark_\\w*/gi));
        fs.writeFileSync(`${process.env.OUTSIDE}/seen`, seen.join("\\n"));
        """,
    )
    each.env["PAWMARK_TOKEN"] = "set by the user"
    seen = each.scratch / "outside/seen"
    assert each.shell(each.command).code == 0
    plain = seen.read_text()
    seen.unlink()
    each.expect("a")
    assert seen.read_text() == plain


def test_a_run_by_name_does_not_vouch_for_the_whole_file(each):
    each.modules({"a.test.js": each.test_file("RAN(a);") + 'it("other", () => { RAN(other); });'})
    flag = {"mocha": "--grep", "node": "--test-name-pattern"}.get(each.runner.kind, "-t")
    each.expect("a", f"{each.command} {flag}=works")
    each.expect("a other")


def test_a_child_program_and_a_thread_count(each):
    each.write({"child.cjs": "console.log(1)", "thread.cjs": "process.exitCode = 1"})
    each.tests(
        'import { execFileSync } from "node:child_process";\n'
        'import { Worker } from "node:worker_threads";',
        a="",
        b='assert.equal(Number(execFileSync("node", ["child.cjs"])), 1);',
        c='assert.equal(await new Promise((it) => new Worker("./thread.cjs").on("exit", it)), 1);',
    )
    each.record("a b c")
    each.edit("sed -i s/1/2/ child.cjs thread.cjs")
    result = each.run()
    assert (result.ran, result.code != 0) == (["b", "c"], True)


def test_whole_files_on_request(each):
    shop(each).flags = "--granularity file"
    each.tests(c="")
    each.record("a b c")
    each.edit("echo '// More.' >> lib.js")
    each.expect("a b")


@pytest.mark.parametrize("command", ["npm test", "npx jest", "pnpm test", "yarn -s test", "make"])
def test_ways_in(scratch, command):
    project = shop(NodeProject(scratch, node.JEST_29))
    # The usual way to run Jest on ES modules replaces the variable that brings the adapter in.
    project.manifest(scripts={"test": "NODE_OPTIONS=--experimental-vm-modules jest"})
    project.write({"Makefile": "all:\n\tnode -e 'require(\"jest\").run([])'\n"})
    project.env["npm_config_update_notifier"] = "false"
    project.record("a b", command)
    project.edit("sed -i 's/return 1/return +1/' lib.js")
    project.expect("b", command)


def test_workspaces_keep_their_namesakes_apart(scratch):
    project = NodeProject(scratch, node.JEST_29)
    for name in "ab":
        project.write(
            {f"{name}/package.json": f'{{"name": "{name}", "scripts": {{"test": "jest"}}}}'}
        )
        body = f"RAN({name}); assert.equal(lib.{'f' if name == 'a' else 'g'}(), +{name == 'a':d});"
        top = 'import * as lib from "../lib.js";'
        project.modules({f"{name}/it.test.js": project.test_file(body, top)})
    project.modules(SHOP)
    project.manifest(workspaces=["a", "b"])
    project.env["npm_config_update_notifier"] = "false"
    project.command = "npm test --workspaces"
    project.record("a b")
    project.edit("sed -i 's/return 1/return +1/' lib.js")
    project.expect("a")


def test_a_version_that_the_adapter_does_not_fit(scratch):
    project = NodeProject(scratch, node.JEST_29)
    old = "old/node_modules/jest"
    project.write(
        {f"{old}/package.json": '{"version": "26.6.3"}', f"{old}/bin/jest.js": "RAN(all)"}
    )
    said = project.expect("all", f"node {old}/bin/jest.js").err
    assert "the adapter fits Jest 29 to 30, not 26.6.3" in said
    assert "ran the command as one test" in said
    project.expect("", f"node {old}/bin/jest.js")


def test_a_loader_of_typescript(scratch):
    project = NodeProject(scratch, node.NODE)
    project.write(
        {"lib.ts": "export const f = (): number => 1;\nexport const g = (): number => 0;"}
    )
    for name, call in ("a", "lib.g() + 1"), ("b", "lib.f()"):
        body = f"RAN({name}); assert.equal({call}, 1);"
        project.write({f"{name}.test.ts": project.test_file(body, 'import * as lib from "./lib";')})
    for command in (
        "node --import tsx --test a.test.ts b.test.ts",
        "mocha --node-option import=tsx *.test.ts",
    ):
        project.edit("sed -i 's/=> 2/=> 1/' lib.ts")
        project.expect("a b", command)
        project.edit("sed -i 's/=> 1/=> 2/' lib.ts")
        project.expect("b", command, code=1)
        project.edit("sed -i /node:test/d *.test.ts")


@pytest.mark.parametrize("runner", ["NODE", "NODE_NEWEST"])
def test_probes_come_after_a_loader_that_is_registered_later(scratch, runner):
    project = NodeProject(scratch, getattr(node, runner))
    project.write({"lib.ts": "export const f = (): number => { return 1; };"})
    body = "RAN(a); assert.equal(new Function(`return (${lib.f})()`)(), 1);"
    project.write({"a.test.ts": project.test_file(body, 'import * as lib from "./lib";')})
    project.command = "node --import tsx --test a.test.ts"
    project.expect("a")
    project.edit("echo >> lib.ts")
    # Beside synchronous hooks, what a loader reads on a thread of its own counts as a whole.
    project.expect("a" if project.runner.newest else "")
    project.edit("sed -i s/1/2/ lib.ts")
    project.expect("a", code=1)


def test_a_file_that_fails_and_exits_with_zero_stays_due(scratch):
    project = NodeProject(scratch, node.NODE)
    project.tests(a="setTimeout(() => process.exit(0), 300); assert(0);", b="assert(0);")
    project.expect("a b", code=1)
    project.tests(b="")
    project.expect("a b", code=1)


def test_variables_can_be_cloned_and_globals_replaced(scratch):
    project = NodeProject(scratch, node.VITEST_4)
    project.modules(SHOP)
    project.tests(
        'import { Worker } from "node:worker_threads";',
        a="""
        assert(structuredClone([{ env: process.env }])[0].env.HOME);
        const code = "process.exitCode = +!require('worker_threads').workerData.env.HOME";
        const worker = new Worker(code, { eval: true, workerData: { env: process.env } });
        assert.equal(await new Promise((it) => worker.on("exit", it)), 0);
        """,
        b="""
        vi.stubGlobal("Buffer", undefined);
        try { (await import("./lib.js")).f(); } finally { vi.unstubAllGlobals(); }
        """,
    )
    project.record("a b")
