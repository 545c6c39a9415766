"""Projects for the runners of JavaScript, and many independent cases in one of them.

In any text of a case, `<<old|new>>` is the edit.
"""

import json
import re
import shutil
from dataclasses import dataclass

from cases import package, tidy
from harness import RAN, TOOLS, Project, cannot_run

LOG = 'process.getBuiltinModule("fs").appendFileSync("{log}", "{name} ")'
RAN.update(dict.fromkeys([".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx"], LOG))

BABEL = {
    "presets": [
        ["@babel/preset-env", {"targets": {"node": "current"}}],
        ["@babel/preset-react", {"pragma": "h"}],
        "@babel/preset-typescript",
    ]
}


@dataclass(frozen=True)
class Runner:
    command: str
    tools: str = "node-old"
    # "cjs", "esm", or "babel" for ES modules that Babel turns into CommonJS.
    style: str = "esm"
    newest: bool = False

    @property
    def kind(self):
        return re.search("jest|vitest|mocha|node", self.command)[0]


JEST_29 = Runner("jest -i", style="cjs")
JEST_30 = Runner("jest -w2", "node-new", "babel")
JEST_ESM = Runner("env NODE_OPTIONS=--experimental-vm-modules jest -i", "node-new")
VITEST_3 = Runner("vitest run --globals")
VITEST_4 = Runner("vitest run --globals", "node-new")
MOCHA_10 = Runner("mocha './**/*.test.js' --ignore 'node_modules/**'", style="cjs")
MOCHA_12 = Runner(MOCHA_10.command, "node-new")
MOCHA_NEWEST = Runner(MOCHA_10.command, "node-new", newest=True)
NODE = Runner("node --test")
NODE_CJS = Runner("node --test", style="cjs")
NODE_NEWEST = Runner("node --test", newest=True)


def as_commonjs(text):
    names = re.findall(r"^export (?:async )?(?:function\*?|class|const|let) (\w+)", text, re.M)
    text = re.sub(r"^import \* as (\w+) from (.*);", r"const \1 = require(\2);", text, flags=re.M)
    text = re.sub(r"^import (\w+|\{.*\}) from (.*);", r"const \1 = require(\2);", text, flags=re.M)
    text = re.sub(r"^export ", "", text, flags=re.M)
    return text + (f"module.exports = {{ {', '.join(names)} }};\n" if names else "")


class NodeProject(Project):
    def __init__(self, scratch, runner, tracer="auto"):
        super().__init__(scratch, tracer)
        self.runner, self.command = runner, runner.command
        node = TOOLS / "node-newest/bin/node" if runner.newest else shutil.which("node")
        modules = TOOLS / runner.tools / "node_modules"
        if not node or not shutil.which(node) or not modules.exists():
            cannot_run("scripts/test installs these runners; the newest Node.js needs micromamba")
        (self.root / "node_modules").symlink_to(modules)
        (scratch / "tmp").mkdir()
        ours, rest = self.env["PATH"].split(":", 1)
        self.env["PATH"] = f"{ours}:{modules}/.bin:{str(node).removesuffix('/node')}:{rest}"
        self.env.update(TMPDIR=str(scratch / "tmp"), NO_COLOR="1")
        self.manifest(**({"type": "module"} if runner.style == "esm" else {}))
        if runner.style == "babel":
            self.write({"babel.config.json": json.dumps(BABEL)})

    def manifest(self, **fields):
        self.fields = {**getattr(self, "fields", {"name": "shop", "private": True}), **fields}
        self.write({"package.json": json.dumps(self.fields)})

    def styled(self, name, text):
        text = tidy(text) + "\n"
        return as_commonjs(text) if self.runner.style == "cjs" and name.endswith(".js") else text

    def modules(self, files):
        """Writes ES modules in the runner's style."""
        self.write({name: self.styled(name, text) for name, text in files.items()})

    def test_file(self, body, top=""):
        imports = 'import assert from "node:assert";\nimport fs from "node:fs";\n'
        if self.runner.kind == "node":
            imports += 'import { it } from "node:test";\n'
        return f'{imports}{tidy(top)}\nit("works", async () => {{\n{tidy(body)}\n}});\n'

    def tests(self, top="", **bodies):
        for name, body in bodies.items():
            self.modules({f"{name}.test.js": self.test_file(f"RAN({name});\n{tidy(body)}", top)})


@dataclass
class Case:
    """`first` runs before `check`, whose last line gives 1 until the edit."""

    lib: str
    check: str = "lib.f()"
    first: str = ""
    files: dict = None
    # It runs before all, and gives 0.
    bystander: str = "lib.other()"
    # Whether it is still skipped.
    spares: bool = True
    breaks: bool = True
    only: str = ""

    def suits(self, runner):
        return not self.only or {runner.kind, runner.style} & set(self.only.split())

    def texts(self, project, name):
        *steps, last = tidy(self.check).splitlines()
        has_bystander = self.spares or self.bystander != Case.bystander
        bodies = {
            "1_bystander": f"assert.equal({self.bystander}, 0);" if has_bystander else "",
            "2_first": self.first,
            "3_target": "\n".join([f"RAN({package(name)});", *steps, f"assert.equal({last}, 1);"]),
        }
        top = 'import * as lib from "./lib.js";'
        tests = {
            f"{it}.test.js": project.test_file(body, top) for it, body in bodies.items() if body
        }
        lib = f"{tidy(self.lib)}\nexport function other() {{ return 0; }}"
        return {"lib.js": lib, **tests, **(self.files or {})}


def lay_out(project, cases, edited=False):
    for name, case in cases.items():
        for file, text in case.texts(project, name).items():
            text = re.sub(r"<<(.*?)\|(.*?)>>", r"\2" if edited else r"\1", text, flags=re.DOTALL)
            project.modules({f"{package(name)}/{file}": text.replace("PKG", package(name))})


def due(project, name):
    """The roles of a case's tests that would run, with why."""
    return {
        re.search(r"\d_(\w+)", test["name"].split("/")[-1])[1]: test["reason"]
        for test in project.report("status")["tests"]
        if test["runs"] and test["name"].startswith(f"{package(name)}/")
    }
