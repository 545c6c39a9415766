"""The build script that names missing tools, run as Cargo would."""

import subprocess

import pytest
from harness import REPOSITORY, installed, scratch_folder


@pytest.fixture(scope="module")
def check():
    """Runs it with nothing in PATH but stand-ins, each given as the body of a shell script."""
    with scratch_folder() as folder:
        source, program = REPOSITORY / "crates" / "prerequisites.rs", folder / "check"
        rustc = installed("rustc") / "rustc"
        subprocess.run([rustc, "--edition=2024", source, "-o", program], check=True)

        def run(**changed):
            usual = dict.fromkeys(["cc", "make", "pkg-config", "clang", "javac"], ":")
            with scratch_folder() as tools:
                for name, body in {**usual, **changed}.items():
                    if body:
                        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
                        (tools / name).chmod(0o755)
                return subprocess.run([program], env={"PATH": tools}, capture_output=True)

        yield run


def test_all_that_is_missing_is_named_at_once(check):
    done = check(clang=None, make=None, cc='[ "$3" != libelf.h ]')
    assert done.returncode == 1
    assert b"missing here: make, clang, libelf.h." in done.stderr
    assert b"apt-get install make clang libelf-dev" in done.stderr


@pytest.mark.parametrize(("version", "code"), [("1.8.0_412", 1), ("11.0.2", 0), ("26-ea", 0)])
def test_an_old_jdk_counts_as_missing(check, version, code):
    done = check(javac=f"echo javac {version} >&2")
    assert (done.returncode, b"JDK 11 or later" in done.stderr) == (code, bool(code))
