"""`pawmark report` in Chromium. Set PAWMARK_SHOTS to a folder for screenshots."""

import os
import shlex

import pytest
from harness import REPOSITORY, TOOLS, cannot_run, installed
from test_insight import SHOP, commit

HOSTILE = """</script><img src=x onerror="document.title='taken'"><!-- `a` @b | /*script*/"""


@pytest.fixture
def shop(project):
    named = f"pawmark test {shlex.quote(HOSTILE)} -- sh -c 'cat data/*; [ $(nice) != 19 ]'"
    project.write({"shop.py": SHOP, "data/<b>rates.csv": "1", "all.sh": f"pytest -q\n{named}"})
    project.tests(net="import shop; shop.net(1)", tax="import shop; shop.tax(1)")
    project.command = "sh all.sh"
    commit(project)
    project.record("net tax")
    project.edit("sed -i 's/-price/0 - price/' shop.py")
    assert project.shell(f"nice -n 39 {project.line(flags='--all')}").code == 1
    return project


def test_a_reader_works_through_the_report(shop):
    modules = TOOLS / "playwright" / "node_modules"
    if not modules.exists():
        cannot_run("Playwright is not installed; scripts/test installs it")
    shop.edit("pawmark report && cp .pawmark/report.html $OUTSIDE")
    shop.add_to_path(installed("node"))
    shop.env.update(
        NODE_PATH=str(modules),
        CHROMIUM=str(installed("chromium") / "chromium"),
        HOSTILE=HOSTILE,
        PAWMARK_SHOTS=os.environ.get("PAWMARK_SHOTS", ""),
    )
    shop.edit(f"node '{REPOSITORY}/tests/report.cjs'")


def test_the_summary_keeps_names_as_text(shop):
    with (shop.root / ".pawmark/runs.jsonl").open("a") as journal:
        journal.write('{"half a line')
    text = shop.shell("pawmark report --markdown").out
    assert "`sh all.sh` **failed**: ran 3 tests (1 failed), skipped 0" in text
    assert f"**Flaky**\n\n- `` {HOSTILE} ``: " in text
    assert "- `shop.py:12  refund`" in text
    assert [it["summary"]["skipped"] for it in shop.report("report")["runs"]] == [0, 3, 0]
