"""Many independent cases in one project, a package for each, so that one run serves them all.

In any text, `<<old|new>>` is the edit, and `PKG` is the name of the case's package.
"""

import os
import re
import textwrap

COMMAND = "pytest -v --tb=line --doctest-glob=*.rst"


def tidy(text):
    return textwrap.dedent(text).strip("\n").rstrip(" ")


def function(signature, body):
    return f"def {signature}:\n{textwrap.indent(body, '    ')}\n"


def case(lib, check="lib.f()", first="", top="", takes="", spares=True, files=None):
    """The files of a case, by name.

    `test_first` runs `first`. Then `test_target`, with `top` above it and the arguments `takes`,
    runs `check`, whose last line gives 1 until the edit. Last, if the edit `spares` anyone,
    `test_bystander` calls another function of `lib`.
    """
    *steps, last = tidy(check).splitlines()
    tests = ["from PKG import lib"]
    tests += [function(f"test_first({takes})", tidy(first))] if first else []
    body = "\n".join([*steps, f"assert ({last}) == 1"])
    tests += [tidy(top), function(f"test_target({takes})", body)]
    tests += [function("test_bystander()", "assert lib.other() == 0")] if spares else []
    # The last test tears wide fixtures down, and so depends on them.
    tests += [function("test_last()", "pass")] if "scope=" in top else []
    return {
        "__init__.py": "",
        "lib.py": f"{tidy(lib)}\ndef other(): return 0\n",
        "test_it.py": "\n".join(tests),
        **{name: tidy(text) + "\n" for name, text in (files or {}).items()},
    }


def package(name):
    return "c_" + re.sub(r"\W", "_", name)


def lay_out(project, cases, edited=False):
    for name, files in cases.items():
        for file, text in files.items():
            if edited and "<<" not in text:
                continue
            text = re.sub(r"<<(.*?)\|(.*?)>>", r"\2" if edited else r"\1", text, flags=re.DOTALL)
            path = project.root / package(name) / file
            path.parent.mkdir(parents=True, exist_ok=True)
            encoding = "latin-1" if "coding: latin-1" in text else "utf-8"
            path.write_bytes(text.replace("PKG", package(name)).encode(encoding))
            if not edited:
                # Or Python's own bytecode might outlive an edit of the same size.
                os.utime(path, (1e9, 1e9))


def due_after_each(project, cases):
    """By case: why each test of its package would run, after that edit and no other.

    With all the edits at once, a test that one of them selects would hide a miss of another.
    """
    found = {}
    for name, files in cases.items():
        lay_out(project, {name: files}, edited=True)
        found[name] = {
            test["name"].partition("::")[2].removeprefix("test_"): test["reason"]
            for test in project.report("status")["tests"]
            if test["runs"] and test["name"].startswith(f"{package(name)}/")
        }
        lay_out(project, {name: files})
    return found


def outcomes(result):
    """By package: the outcome of each test that ran."""
    found = {}
    pattern = r"^(\w+)/\S+::(?:test_)?(\S+) (?:<- \S+ )?(PASSED|FAILED|ERROR|SKIPPED)"
    for folder, test, outcome in re.findall(pattern, result.out, re.MULTILINE):
        found.setdefault(folder, {})[test] = outcome
    return found
