"""Random tests and edits. A skipped test must be one that a plain run shows nothing new."""

import os
import random
from collections import defaultdict

import pytest

SEEDS = range(int(os.environ.get("SEEDS", "3")))
PATHS = ["w/a", "w/b", "w/d", "w/d/a", "w/d/b", "w/l", "w/l/a", "w/l/../b", "w/d/e/a"]

LOOKS = [
    "open({path!r}).read()",
    "os.path.exists({path!r})",
    "os.path.isdir({path!r})",
    "sorted(os.listdir({path!r}))",
    "os.readlink({path!r})",
    "sorted((top, sorted(files)) for top, _, files in os.walk({path!r}))",
    "subprocess.run(['cat', {path!r}], capture_output=True).stdout",
    "open(shutil.copy({path!r}, tmp_path)).read()",
    "os.symlink(os.path.abspath({path!r}), tmp_path / 'l') or (tmp_path / 'l').read_text()",
]

EDITS = [
    "echo {value} > {path}",
    "rm -rf {path}",
    "mkdir -p {path}",
    "ln -sfn {name} {path}",
    "mv {path} {other}",
    "touch {path}",
]

TEST = """
import os, shutil, subprocess
def attempt(look):
    try:
        return look()
    except OSError as error:
        return type(error).__name__
def test(tmp_path):
    seen = [{looks}]
    open("out/{name}", "w").write(repr(seen))
    with open(os.environ["LOG"], "a") as log:
        print("{name}:" + repr(seen).encode().hex(), file=log)
"""


def write_tests(project, rng):
    for number in range(5):
        paths = PATHS + [f"out/t{earlier}" for earlier in range(number)]
        looks = [rng.choice(LOOKS).format(path=rng.choice(paths)) for _ in range(2)]
        looks = ", ".join(f"attempt(lambda: {look})" for look in looks)
        project.write({f"test_{number}.py": TEST.format(name=f"t{number}", looks=looks)})


def edit(project, rng):
    path, other = rng.sample(PATHS, 2)
    name, value = rng.choice(["a", "d", "d/e", "../b"]), rng.randrange(3)
    project.shell(rng.choice(EDITS).format(path=path, other=other, name=name, value=value))


def sights(result):
    assert result.code == 0
    return dict(line.split(":") for line in result.ran)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_skipped_test_would_have_seen_nothing_new(traced, seed):
    rng = random.Random(seed)
    traced.env["LOG"] = str(traced.log)
    write_tests(traced, rng)
    traced.edit("mkdir -p out w/d/e; echo 0 | tee w/a w/b w/d/a w/d/e/a; ln -s d w/l")
    known, skips = defaultdict(set), 0
    for _ in range(8):
        traced.edit("rm -rf ../copy; cp -a . ../copy")
        plain = sights(traced.shell("cd ../copy; pytest -q"))
        ran = sights(traced.run())
        for name, seen in plain.items():
            assert seen == ran[name] if name in ran else seen in known[name], name
            known[name].add(seen)
        skips += len(plain) - len(ran)
        edit(traced, rng)
    assert skips > 0
