"""Small Java programs under `pawmark invivo`."""

import json
import textwrap

from fleet import Fleet
from harness import REPOSITORY
from jvm import java_home

SOURCES = REPOSITORY / "tests" / "invivo"
IMPORTS = "".join(
    f"import {package}.*; "
    for package in (
        *("java.io", "java.lang.ref", "java.net", "java.nio", "java.nio.channels", "java.nio.file"),
        *("java.util", "java.util.function", "java.util.stream", "pawmark.invivo"),
        *("java.util.concurrent", "java.util.concurrent.atomic", "java.util.concurrent.locks"),
    )
)
# No limit may depend on the machine's speed.
EAGER = {
    "probability": 1,
    "budget": 1,
    "novel": False,
    "max-pause-ms": 60_000,
    "timeout-ms": 60_000,
    "class-path": ["checks"],
}


class Production(Fleet):
    """`App` is the application, and `Checks` has its tests."""

    def __init__(self, scratch, jdk="system"):
        super().__init__(scratch)
        self.add_to_path(java_home(jdk) / "bin")
        self.jdk, self.keeps_tests_apart = jdk, False
        self.configure()

    def configure(self, more="", **settings):
        settings = {**EAGER, **{name.replace("_", "-"): it for name, it in settings.items()}}
        lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
        self.write({"pawmark.toml": "\n".join(["[invivo]", *lines, textwrap.dedent(more)])})

    def compile(self, *sources):
        files = " ".join(map(str, [SOURCES / "Live.java", *sources]))
        self.edit(f"pawmark invivo api && javac -nowarn -g -cp pawmark-invivo.jar -d app {files}")
        if self.keeps_tests_apart:
            self.edit("mkdir -p checks && mv app/Checks* checks")

    def program(self, app, checks):
        """Each is the body of its class."""
        bodies = {"App": app, "Checks": checks}
        self.write({f"{it}.java": f"{IMPORTS}public class {it} {{{bodies[it]}}}" for it in bodies})
        self.compile("App.java", "Checks.java")

    def live(self, line="App", flags=""):
        result = self.shell(f"exec pawmark invivo {flags} -- java -cp app {line}")
        assert result.code == 0
        return result

    def verdicts(self, test=""):
        path = self.root / ".pawmark" / "invivo" / "verdicts.jsonl"
        lines = path.read_text().splitlines() if path.exists() else []
        return [it for it in map(json.loads, lines) if it["test"].endswith(test)]

    def outcomes(self):
        """By test: its verdicts, with the reason of an inconclusive one and a failure's message."""
        found = {}
        for it in self.verdicts():
            said = it.get("reason") or it.get("message") or it["verdict"]
            found.setdefault(it["test"].partition("#")[2], set()).add(said)
        return found

    def counts(self):
        """By test."""
        bindings = self.report("invivo", "status")["bindings"]
        return {it["test"].partition("#")[2]: it for it in bindings}
