"""Selection by function under each runner of JavaScript."""

import node
import pytest
from cases import package
from harness import scratch_folder
from node import Case, NodeProject

WORK = "function work() { return <<1|2>>; }\n"
OWN = "jest vitest node"

CASES = {
    "a function": Case("export function f() { return <<1|2>>; }"),
    "an arrow in an arrow": Case("export const f = () => () => <<1|2>>;", "lib.f()()"),
    "a body that was empty": Case("export function f() {<<|return 2;>>}", "lib.f() ?? 1"),
    "a method, a getter and a field": Case(
        """
        export class Cart {
          #rate = () => <<1|2>>;
          get total() { return this.#rate(); }
        }
        """,
        "new lib.Cart().total",
    ),
    "a generator that awaits": Case(
        "export async function* f() { await 0; yield <<1|2>>; }", "(await lib.f().next()).value"
    ),
    "a default that is a function": Case("export function f(g = () => <<1|2>>) { return g(); }"),
    "a line break that ends a statement": Case("export function f() { return<< |\n>>1; }"),
    "text beyond ASCII before it": Case(
        'const é = "😀";\nexport const f = ["😀😀é", () => <<1|2>>][1];'
    ),
    "a directive": Case('export function f() { "use strict"\n return this === 0 ? 0 : <<1|2>> }'),
    "a new helper with its caller": Case(
        "<<|function two() { return 2; }>>\nexport function f() { return <<1|two()>>; }"
    ),
    "a new helper with a global's name": Case(
        "<<|function parseInt() { return 2; }>>\nexport function f() { return parseInt('1'); }"
    ),
    "a helper's parameters": Case(
        "function g(a<<|, b>>) {}\nexport function f() { return g.length; }"
    ),
    "a constant": Case("const ONE = <<1|2>>;\nexport const f = () => ONE;", spares=False),
    "a function that runs on loading": Case(
        WORK + "const ONE = work();\nexport const f = () => ONE;",
        bystander="lib.f() * 0",
        spares=False,
    ),
    "a syntax error in a function that never runs": Case(
        "export function f() { return 1; }\nfunction g() { let a; <<|let a;>> }",
        spares=False,
        only=OWN,
    ),
    "comments and layout": Case(
        "export function f() {<< |\n  // One.\n  >>return 1; }<<|\n/* The end. */>>", breaks=False
    ),
    "a function that never runs": Case(
        "export function f() { return 1; }\nexport function g() { return <<1|2>>; }", breaks=False
    ),
    "a function that is run from its text": Case(
        "export function f() { return <<1|2>>; }", "new Function(`return (${lib.f})()`)()"
    ),
    "a module that is also read as text": Case(
        "// <<1|2>>", 'Number(fs.readFileSync("PKG/lib.js", "utf8")[3])'
    ),
    "a module behind another": Case(
        'import { g } from "./deep.js";\nexport const f = () => g();',
        files={"deep.js": "export const g = () => <<1|2>>;"},
    ),
    "what a module behind another runs on loading": Case(
        'import { ONE } from "./deep.js";\nexport const f = () => ONE;',
        files={"deep.js": WORK + "export const ONE = work();"},
        first="lib.f();",
        spares=False,
    ),
    "what a module runs before it requires another": Case(
        'import { createRequire } from "node:module";\n'
        + WORK
        + 'const ONE = work();\ncreateRequire(import.meta.url)("./zero.json");\n'
        + "export const f = () => ONE;",
        files={"zero.json": "0"},
        first="lib.f();",
        spares=False,
        only="esm",
    ),
    "a late import": Case(
        'export const f = async () => (await import("./late.js")).g();',
        "await lib.f()",
        first="await lib.f();",
        files={"late.js": "export const g = () => <<1|2>>;"},
        only="esm babel",
    ),
    "a late require": Case(
        'export const f = () => require("./late.js").g();',
        first="lib.f();",
        files={"late.js": "export const g = () => <<1|2>>;"},
        only="cjs",
    ),
    "JSON": Case(
        'export const f = () => require("./one.json");',
        first="lib.f();",
        files={"one.json": "<<1|2>>"},
        only="cjs",
    ),
    "a module that is expected to throw": Case(
        'export const f = () => import("./bad.js").then(() => 2, () => 1);',
        "await lib.f()",
        files={"bad.js": "<<throw new Error();|>>\nexport const g = 0;"},
        only="esm babel",
        spares=False,
    ),
    "a module that is expected not to parse": Case(
        'export const f = () => import("./bad.js").then(() => 2, () => 1);',
        "await lib.f()",
        files={"bad.js": "export const g = <<|0>>;"},
        only="vitest node mocha babel",
        spares=False,
    ),
    "a data file that is read later": Case(
        "", 'Number(await fs.promises.readFile("PKG/one.txt"))', files={"one.txt": "<<1|2>>"}
    ),
    # Only Mocha lets one file's values reach the next, but all must get these right.
    "a kept variable": Case(
        WORK + "let kept;\nexport function f() { return (kept ??= work()); }", first="lib.f();"
    ),
    "a kept map that another function reads": Case(
        WORK
        + """
        const kept = new Map();
        export function fill() { if (!kept.size) kept.set(0, work()); }
        export function f() { fill(); return kept.get(0); }
        """.replace("        ", ""),
        first="lib.fill();",
    ),
    "a kept closure": Case(
        WORK
        + "function wrap(g) { let kept; return () => { kept = kept || g(); return kept; }; }\n"
        + "export const f = wrap(work);",
        first="lib.f();",
    ),
    "a lazy property": Case(
        WORK
        + "class Shop { rate() { if (!this.kept) this.kept = work(); return this.kept; } }\n"
        + "export const shop = new Shop();",
        "lib.shop.rate()",
        first="lib.shop.rate();",
    ),
    "a lazy property of a new object": Case(
        WORK
        + "class Shop { rate(g) { return (this.kept ??= g()); } }\n"
        + "export const f = () => new Shop().rate(work);\n"
        + "export const zero = () => new Shop().rate(() => 0);",
        bystander="lib.zero()",
    ),
    "a value that one keeper got from another": Case(
        WORK
        + "let inner, outer;\nexport function g() { return (inner ??= work()); }\n"
        + "export function f() { return (outer ??= g()); }",
        first="lib.f();",
        bystander="lib.g() * 0",
        spares=False,
    ),
    "a kept promise": Case(
        WORK
        + "async function load() { await new Promise((it) => setTimeout(it, 1)); return work(); }\n"
        + "let kept;\nexport function f() { return (kept ??= load()); }",
        "await lib.f()",
        first="await lib.f();",
    ),
    "a keeper that declares a function": Case(
        "let k;\nexport function f() { function g() { return <<1|2>>; } return (k ??= g()); }",
        first="lib.f();",
    ),
    "a library's cache": Case(
        'import { memoize } from "../../outside/memoize.cjs";\n'
        + WORK
        + "export const f = memoize(() => work());",
        first="lib.f();",
        spares=False,
    ),
    "a kept file": Case(
        'import fs from "node:fs";\nlet kept;\n'
        + 'export const f = () => (kept ??= Number(fs.readFileSync("PKG/one.txt")));',
        first="lib.f();",
        files={"one.txt": "<<1|2>>"},
    ),
    "a file that is read on loading": Case(
        'import fs from "node:fs";\nconst ONE = Number(fs.readFileSync("PKG/one.txt"));\n'
        + "export const f = () => ONE;",
        files={"one.txt": "<<1|2>>"},
        first="lib.f();",
        spares=False,
    ),
    "TypeScript": Case(
        'import { g } from "./typed.ts";\nexport const f = () => g(1);',
        files={"typed.ts": "export const g = <T>(a: T): number => <<1|2>>;\nexport const k = 0;"},
        only="vitest babel",
    ),
    "an import that TypeScript no longer drops": Case(
        'import { g } from "./typed.ts";\nexport const f = () => g();',
        files={
            "typed.ts": 'import { bad } from "./bad.ts";\nexport const g = () => 1;\n'
            "export const never = () => <<0|bad>>;",
            "bad.ts": "export const bad = 0;\nthrow new Error();",
        },
        spares=False,
        only="vitest babel",
    ),
    "JSX": Case(
        'import { G } from "./view.jsx";\nexport const f = () => G().one;',
        files={
            "view.jsx": "/** @jsxRuntime classic */\n/** @jsx h */\n"
            "const h = (_, properties) => properties;\n"
            "export const G = () => <b one={<<1|2>>} />;"
        },
        only="vitest babel",
    ),
    "a module as raw text": Case(
        "",
        'Number((await import("./text.js?raw")).default[3])',
        files={"text.js": "// <<1|2>>\nexport const g = () => 0;"},
        only="vitest",
    ),
}

RUNNERS = "JEST_29 JEST_30 JEST_ESM VITEST_3 VITEST_4 MOCHA_10 MOCHA_12 MOCHA_NEWEST NODE NODE_CJS"


@pytest.fixture(scope="module", params=[*RUNNERS.split(), "NODE_NEWEST"])
def recorded(request):
    runner = getattr(node, request.param)
    cases = {name: case for name, case in CASES.items() if case.suits(runner)}
    with scratch_folder() as scratch:
        project = NodeProject(scratch, runner)
        memoize = "exports.memoize = (g) => { let kept; return () => (kept ??= g()); };"
        (scratch / "outside/memoize.cjs").write_text(memoize)
        node.lay_out(project, cases)
        project.record(" ".join(map(package, cases)))
        yield project, cases


def test_each_edit_selects_its_target_and_spares_the_bystander(recorded):
    project, cases = recorded
    faults = {}
    for name, case in cases.items():
        node.lay_out(project, {name: case}, edited=True)
        due = node.due(project, name)
        node.lay_out(project, {name: case})
        if ("target" in due) != case.breaks or (case.spares and "bystander" in due):
            faults[name] = due
    assert faults == {}


def test_the_edits_really_break_their_targets(recorded):
    project, cases = recorded
    node.lay_out(project, cases, edited=True)
    try:
        assert project.run().code != 0
        tests = project.report("status")["tests"]
    finally:
        node.lay_out(project, cases)
    failed = {it["name"] for it in tests if it["code"] == "failed" and "target" in it["name"]}
    assert failed == {
        f"{package(name)}/3_target.test.js" for name, it in cases.items() if it.breaks
    }
