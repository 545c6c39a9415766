"""A built Maven project, run with and without Pawmark."""

import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

RELEASE = Path(__file__).resolve().parent.parent / "target" / "release" / "pawmark"
PAWMARK = os.environ.get("PAWMARK_BINARY", str(RELEASE))


@dataclass
class Run:
    passed: bool
    seconds: float
    # Each as `class#method`, without its parameters.
    ran: set[str]
    failed: set[str]
    output: str


@dataclass
class Maven:
    root: Path
    command: list[str]

    def run(self, before: list[str], after: list[str], limit: float = 3600) -> Run:
        for folder in self.root.glob("**/target/surefire-reports"):
            shutil.rmtree(folder)
        line = ["timeout", "-k", "5", str(limit), *before, *self.command, *after]
        start = time.perf_counter()
        done = subprocess.run(line, cwd=self.root, stdin=subprocess.DEVNULL, capture_output=True)
        seconds = time.perf_counter() - start
        if done.returncode in (124, 137):
            raise TimeoutError
        output = (done.stdout[-2000:] + done.stderr[-2000:]).decode(errors="replace")
        run = Run(done.returncode == 0, seconds, set(), set(), output)
        for report in self.root.glob("**/target/surefire-reports/TEST-*.xml"):
            for case in ElementTree.parse(report).iter("testcase"):
                method = case.get("name", "").replace("[", "(").partition("(")[0]
                test, tags = f"{case.get('classname')}#{method}", {child.tag for child in case}
                if "skipped" not in tags:
                    run.ran.add(test)
                if tags & {"failure", "error"}:
                    run.failed.add(test)
        return run

    def forget(self) -> None:
        shutil.rmtree(self.root / ".pawmark", ignore_errors=True)


def pawmark(granularity: str = "function") -> list[str]:
    return [PAWMARK, "run", "--granularity", granularity, "--"]
