"""How pytest was started, without what only filters tests or shapes the report."""

from __future__ import annotations

import os
import re
import sys

import pytest

from _pawmark.channel import as_text

# Python and the C library read these themselves.
STEERING = re.compile(
    r"(PYTHON|LC_|LD_|SSL_|OPENSSL_|MALLOC_|SQLITE_|GLIBC_).*|LANG|LANGUAGE|TZ|TZDIR|LOCPATH"
)

FILTERS = ("keyword", "markexpr", "file_or_dir", "deselect", "ignore", "ignore_glob")

# Options are named by their destinations.
IRRELEVANT = re.compile(
    "|".join(FILTERS) + "|pyargs|keepduplicates|maxfail|continue_on_collection_errors"
    # Order, and pytest's own cache
    "|lf|failedfirst|newfirst|last_failed_no_failures|stepwise.*|cacheclear|basetemp"
    # Reports
    "|verbose|quiet|color|code_highlight|tbstyle|xfail_tb|fulltrace|showlocals|showcapture"
    "|reportchars|no_header|no_summary|fold_skipped|force_short_summary|disable_warnings"
    "|durations.*|xmlpath|junitprefix|log_file|pastebin|usepdb.*|setupshow|doctestreport"
    "|cov_report|htmlpath|report_log|json_report.*|allure_report_dir"
    # xdist
    "|numprocesses|maxprocesses|maxworkerrestart|dist|distload|tx|testrunuid|maxschedchunk"
    "|loadscopereorder"
)

# Tox draws a seed at random unless it is given one, and people choose small ones.
LARGEST_CHOSEN_SEED = 999_999


def environment() -> dict[str, str]:
    pairs = vars(os.environ)["_data"].items()
    values = {as_text(os.fsdecode(name)): as_text(os.fsdecode(value)) for name, value in pairs}
    seed = values.get("PYTHONHASHSEED", "")
    if "TOX_ENV_NAME" in values and seed.isdigit() and int(seed) > LARGEST_CHOSEN_SEED:
        del values["PYTHONHASHSEED"]
    return values


def steering(variables: dict[str, str]) -> list[str]:
    return sorted(filter(STEERING.fullmatch, variables))


def python_facts(variables: dict[str, str]) -> dict[str, str]:
    return {
        "Python": spell([sys.version, sys.prefix]),
        "Python's flags": spell([tuple(sys.flags), sys.warnoptions, sys._xoptions]),
        "Python's variables": spell(steering(variables)),
        "import path": spell(sys.path),
        "folder": spell(os.getcwd()),
    }


def pytest_facts(config: pytest.Config) -> dict[str, str]:
    options = {key: it for key, it in vars(config.option).items() if not IRRELEVANT.fullmatch(key)}
    ini = vars(config).get("_inicfg", vars(config).get("inicfg", {}))
    # These two show in the options and in the tests that are found.
    ini = {key: value for key, value in ini.items() if key not in ("addopts", "testpaths")}
    return {
        "pytest's options": spell(options),
        "pytest's configuration": spell([config.rootpath, ini]),
    }


def settings(config: pytest.Config) -> dict[str, str]:
    return {"pytest's filters": spell([config.getoption(name, None) for name in FILTERS])}


def reason_to_run_all(config: pytest.Config) -> str | None:
    coverage = getattr(config.pluginmanager.get_plugin("_cov"), "options", None)
    if getattr(coverage, "cov_fail_under", None) and not getattr(coverage, "no_cov", False):
        return "a coverage threshold needs every test"
    measuring = getattr(sys.modules.get("coverage"), "Coverage", None)
    if coverage is None and measuring and measuring.current():
        return "coverage.py is measuring, and a later step may need every test"
    if any(config.getoption(name, False) for name in ("setuponly", "setupplan", "trace")):
        return "pytest was asked to show or step through tests"
    return None


def spell(value: object) -> str:
    """A text that is the same for equal values in every process."""
    if isinstance(value, dict):
        return spell({(key, spell(item)) for key, item in value.items()})
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(map(spell, value))) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(spell, value)) + "]"
    text = repr(value)
    return as_text(text if isinstance(value, str) else re.sub(r" at 0x[0-9a-f]+", "", text))
