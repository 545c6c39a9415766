"""What is particular to Vitest."""

import node
import pytest
from node import NodeProject

LIB = 'import * as lib from "./lib.js";'
SHOP = {"lib.js": "export function f() { return 1; }\nexport function g() { return 0; }"}


@pytest.fixture(params=["VITEST_3", "VITEST_4"])
def vitest(request, scratch):
    return NodeProject(scratch, getattr(node, request.param))


@pytest.mark.parametrize("pool", ["threads", "vmThreads", "vmForks"])
def test_pools(vitest, pool):
    vitest.command += f" --pool={pool} --maxWorkers=1"
    vitest.modules({**SHOP, "one.txt": "1"})
    vitest.tests(
        LIB, a="lib.g();", b="expect(lib.f()).toBe(+await fs.promises.readFile('one.txt'));"
    )
    vitest.expect("a b")
    vitest.edit("sed -i 's/return 1/return +1/' lib.js")
    vitest.expect("b")
    vitest.edit("echo 2 > one.txt")
    result = vitest.run()
    assert ("b" in result.ran, result.code) == (True, 1)


def test_a_runner_beneath_a_hidden_folder(scratch):
    # Node.js 20 then leaves `..` in the path from which tinypool starts its workers.
    vitest = NodeProject(scratch, node.VITEST_3)
    vitest.edit("mkdir .tools; cp -rH node_modules .tools/node_modules; rm node_modules")
    vitest.edit("ln -s .tools/node_modules .")
    vitest.tests(a="")
    assert "ran 1 test," in vitest.expect("a", "node_modules/.bin/vitest run --globals").err


def test_values_are_kept_without_isolation(vitest):
    vitest.command += " --no-isolate --maxWorkers=1"
    vitest.modules(
        {"lib.js": "let k;\nconst work = () => 1;\nexport const f = () => (k ??= work());"}
    )
    vitest.tests(LIB, a="expect(lib.f()).toBe(1);", b="expect(lib.f()).toBe(1);")
    vitest.record("a b")
    vitest.edit("sed -i 's/=> 1/=> 2/' lib.js")
    vitest.expect("a b", code=1)


def test_mocks_and_snapshots(vitest):
    vitest.modules({**SHOP, "__mocks__/lib.js": "export const f = () => 5;"})
    vitest.tests(f'vi.mock("./lib.js");\n{LIB}', manual="expect(lib.f()).toBe(5);")
    vitest.tests(LIB, real="expect(lib.f()).toMatchSnapshot();")
    vitest.record("manual real")
    vitest.edit("sed -i 's/5/+5/' __mocks__/lib.js")
    vitest.expect("manual")
    vitest.edit("sed -i 's/= `1`/= `2`/' __snapshots__/*")
    vitest.expect("real", code=1)


def test_configuration_plugins_and_set_up(vitest):
    configuration = """
        import fs from "node:fs";
        import { TWO } from "./two.js";
        const one = () => `export default ${fs.readFileSync("one.txt")}`;
        const load = (id) => (id === "\\0one" ? one() : null);
        export default {
          plugins: [{ name: "one", resolveId: (id) => (id === "one" ? "\\0one" : null), load }],
          define: { TWO },
          test: { globalSetup: "./global.js" },
        };
    """
    vitest.write(
        {
            "vitest.config.ts": configuration,
            "two.js": "export const TWO = 2;",
            "global.js": 'const f = () => 3;\nexport default (it) => { it.provide("3", f()); };',
            "one.txt": "1",
            ".env": "VITE_FOUR=4",
        }
    )
    check = 'expect([one, TWO, inject("3"), +import.meta.env.VITE_FOUR]).toEqual([1, 2, 3, 4]);'
    vitest.tests('import one from "one";\nimport { inject } from "vitest";', a=check)
    vitest.record("a")
    vitest.edit("echo > notes.md")
    vitest.expect("")
    for file in "one.txt", "two.js", "global.js", ".env":
        vitest.edit(f"cp {file} $OUTSIDE/saved; sed -i -E 's/[1-4](;|$)/9\\1/' {file}")
        assert vitest.report("status")["tests"][0]["runs"], file
        vitest.edit(f"cp $OUTSIDE/saved {file}")


def test_projects_that_share_a_file(vitest):
    projects = [
        f'{{ test: {{ name: "{it}", globals: true, env: {{ CALLED: "{it}" }} }} }}' for it in "fg"
    ]
    vitest.write(
        {"vitest.config.js": f"export default {{ test: {{ projects: [{', '.join(projects)}] }} }}"}
    )
    vitest.modules(SHOP)
    vitest.tests(LIB, a="expect(lib[process.env.CALLED]()).toBeLessThan(2);")
    vitest.record("a a")
    vitest.edit("sed -i 's/return 1/return 2/' lib.js")
    vitest.expect("a", code=1)


def test_an_unhandled_error_is_not_forgotten_beside_a_failure(vitest):
    vitest.tests(
        a="Promise.reject(0); await new Promise((it) => setTimeout(it, 20));", b="assert(0);"
    )
    vitest.expect("a b", code=1)
    vitest.tests(b="")
    vitest.expect("a b", code=1)


def test_coverage_is_the_same(scratch):
    vitest = NodeProject(scratch, node.VITEST_4)
    vitest.command += " --coverage --coverage.reporter=lcovonly"
    vitest.modules({"lib.js": SHOP["lib.js"] + "\nexport const h = (a) => (a ? 1 : 2);"})
    vitest.tests(LIB, a="lib.f(); lib.h();")
    vitest.tests(b="")
    report = vitest.root / "coverage/lcov.info"
    assert vitest.shell(vitest.command).code == 0
    plain = report.read_text()
    vitest.expect("a b")
    assert report.read_text() == plain
    vitest.edit("sed -i 's/return 1/return 2/' lib.js")
    assert "coverage counts only the tests that ran" in vitest.expect("a").err


def test_flags_that_reach_a_test_have_records_of_their_own(vitest):
    environment = (
        "{ name: 'x', transformMode: 'ssr', setup(it) { it.X = 1; return { teardown() {} }; } }"
    )
    vitest.write({"x.js": f"export default {environment};"})
    vitest.tests(a="assert(globalThis.X);")
    vitest.expect("a", f"{vitest.command} --environment ./x.js")
    vitest.expect("a", code=1)


def test_reports_of_a_run_that_skips_all_tell_of_success(vitest):
    vitest.tests(a="")
    vitest.expect("a")
    assert '"success":true' in vitest.expect("", f"{vitest.command} --reporter=json").out
    vitest.expect("a", f"{vitest.command} --reporter=blob")
    assert vitest.shell("vitest run --merge-reports").code == 0


def test_a_search_for_tests_in_sources_or_for_a_tsconfig_is_no_input(scratch):
    vitest = NodeProject(scratch, node.VITEST_4)
    crawler = "../outside/node_modules/vite-tsconfig-paths/index.mjs"
    configuration = 'export default { test: { includeSource: ["lib.js"] } };'
    vitest.write(
        {
            crawler: 'import { readdir } from "fs/promises";\n'
            'Error.stackTraceLimit = 0;\nawait readdir(".");',
            "vitest.config.js": f'await import(process.cwd() + "/{crawler}");\n{configuration}',
            **SHOP,
        }
    )
    vitest.tests(LIB, a="lib.f();", b="lib.g();")
    vitest.expect("a b")
    vitest.edit("sed -i 's/return 1/return 2/' lib.js; echo > notes.md")
    vitest.expect("a")
    vitest.edit("echo {} > jsconfig.json")
    vitest.expect("a b")
