"""Generates a pytest suite with 5,000 data files, for when no project is given.

Each test computes for a fixed time, not a fixed amount. A shared machine's speed drifts by more
than tracing costs, and computing makes no syscalls, so this leaves only the part that is traced.
"""

import json
from pathlib import Path

MODULES = 50
TESTS_EACH = 20
FILES_EACH = 5

LIBRARY = """
import difflib, json, time

def load(path):
    with open(path) as file:
        return json.load(file)

def compare(documents):
    texts = [json.dumps(document) for document in documents]
    deadline = time.perf_counter() + 0.027
    ratios = [difflib.SequenceMatcher(None, texts[0], text).quick_ratio() for text in texts]
    while time.perf_counter() < deadline:
        sorted(texts[0])
    return ratios
"""

TESTS = """
import subprocess, pytest
from library import part_{module}

@pytest.mark.parametrize("case", range({tests}))
def test_compare(case, tmp_path):
    paths = [f"data/{module}/{{case}}-{{number}}.json" for number in range({files})]
    ratios = part_{module}.compare([part_{module}.load(path) for path in paths])
    assert max(ratios) == ratios[0] == 1
    (tmp_path / "ratios").write_text(repr(ratios))
    if case % 10 == 0:
        assert subprocess.check_output(["cat", tmp_path / "ratios"], text=True) == repr(ratios)
"""


def generate(root: Path) -> None:
    files = {
        "pytest.ini": "[pytest]\npythonpath = .\ntestpaths = tests\n",
        "library/__init__.py": "",
    }
    for module in range(MODULES):
        files[f"library/part_{module}.py"] = LIBRARY
        files[f"tests/test_{module}.py"] = TESTS.format(
            module=module, tests=TESTS_EACH, files=FILES_EACH
        )
        for case in range(TESTS_EACH):
            for number in range(FILES_EACH):
                rows = [
                    (module + 7) * (case + 11) * (number + 13) * row % 9973 for row in range(20)
                ]
                files[f"data/{module}/{case}-{number}.json"] = json.dumps(rows)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
