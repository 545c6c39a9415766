"""Code with probes looks and behaves as it does without them."""

import json
import os
import re
from types import SimpleNamespace

import pytest
from cases import function, tidy
from harness import Project, scratch_folder

# One function for each kind of probe.
LIB = '''
    """The module."""
    import functools

    TABLE = {}
    square = lambda n: n * n

    def plain(a: int, /, b=2, *rest, c: "text" = None, **more) -> int:
        """The function."""
        if a:
            return a + b
        return 0

    def only_a_docstring():
        """Nothing else."""

    def one_line(): return 1

    def no_docstring():
        return "text"

    def empty():
        pass

    def stub(): ...

    def guarded(n):
        try:
            return 1 + TABLE["absent"][n] * 2
        except KeyError:
            return 1 + (2 // n) + 3

    def loop(n):
        while n:
            n -= 1

    def keeper(key):
        global LAST
        LAST = TABLE.setdefault(key, plain(key))
        return LAST

    @functools.lru_cache(0)
    def cached(n):
        return square(n)

    def generator(n):
        got = yield n
        if got:
            yield (
                got
            )
        yield from [n]

    def keeping_generator():
        TABLE["generator"] = yield 1

    class Pause:
        def __await__(self):
            yield

    async def coroutine():
        await Pause()
        return 1

    def closure(n):
        def inner():
            nonlocal n
            n += 1
            return n
        return inner

    class Thing:
        """The class."""
        def __init__(self):
            self.kept = None
        @property
        def lazy(self):
            """The property."""
            if self.kept is None:
                self.kept = 1
            return self.kept

    def depth():
        try:
            return depth() + 1
        except RecursionError:
            return 0

    def endless(n):
        return endless(n + 1)

    def tour():
        plain(1), only_a_docstring(), one_line(), empty(), stub(), guarded(1), loop(2)
        keeper(1), cached(2), list(generator(1)), list(keeping_generator())
        list(coroutine().__await__()), closure(1)(), Thing().lazy
'''

LOCALS = """
    TABLE = {}
    def plain(a): return locals()
    def keeper(a): return TABLE.setdefault(a, sorted(vars()))
"""

FRAME = """
    import sys
    TABLE = {}
    def names(): return sorted(sys._getframe(1).f_locals)
    def keeper(a): return TABLE.setdefault(a, names())
"""

TOP = """
import dis, inspect, io, marshal, pdb, pickle, subprocess, sys, traceback, types
import cloudpickle, pytest, lib, own_frame, own_locals
FUNCTIONS = [it for it in vars(lib).values() if inspect.isfunction(it)]
CODE = [it.__code__ for it in FUNCTIONS]
"""

# Each leaves in `seen` what must not differ.
VIEWS = {
    "traceback": """
        with pytest.raises(ZeroDivisionError) as error: lib.guarded(0)
        seen = traceback.format_exception(error.type, error.value, error.tb)
    """,
    "traceback_of_a_lambda": """
        with pytest.raises(TypeError) as error: lib.square(None)
        seen = traceback.format_tb(error.tb)
    """,
    "traceback_of_a_throw": """
        seen = []
        for it in lib.generator(1), lib.coroutine(), lib.keeping_generator():
            it.send(None)
            with pytest.raises(KeyError) as error: it.throw(KeyError())
            seen += traceback.format_tb(error.tb)
    """,
    "traceback_of_an_import": """
        seen = []
        for load in lambda: __import__("absent", fromlist=["a"]), lambda: exec("import absent"):
            with pytest.raises(ImportError) as error: load()
            seen += [*traceback.format_tb(error.tb), repr(error.value.__context__)]
    """,
    "lines": "seen = [sorted({n for _, n in dis.findlinestarts(it) if n}) for it in CODE]",
    "source": "seen = [inspect.getsourcelines(it) for it in [*FUNCTIONS, lib.Thing, lib.cached]]",
    "docstrings": "seen = [it.__doc__ for it in [*FUNCTIONS, lib, lib.Thing, lib.Thing.lazy]]",
    "signatures": "seen = [(it.__qualname__, str(inspect.signature(it))) for it in FUNCTIONS]",
    "flags": "seen = [it.co_flags for it in CODE]",
    "names": "seen = sorted(vars(lib)), sorted(vars(lib.Thing)), lib.__file__",
    "closures": "seen = inspect.getclosurevars(lib.closure(1)).nonlocals",
    "locals": "seen = own_locals.plain(1), own_locals.keeper(1), own_frame.keeper(1)",
    "pickling": "seen = pickle.dumps([lib.plain, lib.cached, lib.Thing()])",
    "pickled_code": """
        cloudpickle.register_pickle_by_value(lib)
        from lib import Thing, generator, keeper
        code = cloudpickle.dumps(lambda: (keeper(2), list(generator(1)), Thing().lazy))
        script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)())"
        seen = subprocess.check_output([sys.executable, "-Ic", script], input=code, env={})
    """,
    "hash": "seen = len({*CODE, *(it.replace() for it in CODE)})",
    "marshal": """
        code = marshal.loads(marshal.dumps(lib.one_line.__code__))
        seen = code.co_name, code.co_firstlineno
    """,
    "marshalled_code": """
        seen = types.FunctionType(marshal.loads(marshal.dumps(lib.one_line.__code__)), {})()
    """,
    "trace_events": """
        seen = []
        def trace(frame, event, _):
            seen.append(f"{frame.f_code.co_name} {event} {frame.f_lineno}")
            return trace
        sys.settrace(trace)
        lib.tour()
        sys.settrace(None)
    """,
    "stepping": """
        keys, screen = io.StringIO("args\\nstep\\n" * 150 + "continue\\n"), io.StringIO()
        pdb.Pdb(stdin=keys, stdout=screen, nosigint=True, readrc=False).runcall(lib.tour)
        seen = screen.getvalue().splitlines()
    """,
    "recursion": """
        with pytest.raises(RecursionError) as error: lib.endless(0)
        seen = {(it.name, it.lineno) for it in traceback.extract_tb(error.tb)[1:]}
        assert lib.depth() > 800
    """,
}

FAILURES = """
    import lib, pytest
    KEPT = []
    @pytest.fixture
    def number():
        yield 3
    def test_message(number):
        KEPT.append(number)
        assert lib.plain(number) == (lambda: lib.square(number))(), "mine"
    def test_deep():
        lib.keeper("text")
    def test_recursion():
        lib.endless(0)
"""


def steady(text):
    return re.sub(r"0?x[0-9a-f]{8,}|in [\d.]+s", "", text)


@pytest.fixture(scope="module")
def views(runner):
    """What a plain run shows, then one that compiles with probes, then one from the cache."""
    with scratch_folder() as folder:
        project = Project(folder, runner=runner)
        show = "print('\\nSEEN', {!r}, repr(seen))"
        tests = [function(f"test_{it}()", f"{tidy(VIEWS[it])}\n{show.format(it)}") for it in VIEWS]
        project.write({"lib.py": LIB, "test_views.py": TOP + "".join(tests)})
        project.write({"own_frame.py": FRAME, "own_locals.py": LOCALS, "test_wrong.py": FAILURES})
        project.command = "pytest -qs --showlocals --tb=short"
        runs = [project.shell(project.command), *(project.run(flags="--all") for _ in range(2))]
        (tour,) = (it for it in project.report("export")["tests"] if "trace_ev" in it["name"])
        assert "lib.py::keeper" in tour["functions"]
        outputs = [steady(it.out) for it in runs]
        return SimpleNamespace(
            seen=[dict(re.findall(r"^SEEN (\w+) (.*)", it, re.MULTILINE)) for it in outputs],
            reports=[
                it[it.index("_ test_message _") : it.index("short test sum")] for it in outputs
            ],
        )


@pytest.mark.parametrize("name", VIEWS)
def test_code_that_looks_at_code_sees_no_probe(views, name):
    plain, *probed = (it.get(name, "failed").split(", ") for it in views.seen)
    assert plain != ["failed"]
    assert probed[0] == plain
    assert probed[1] == plain


def test_failures_read_as_in_a_plain_run(views):
    plain, *probed = (it.splitlines() for it in views.reports)
    assert probed[0] == plain
    assert probed[1] == plain


def test_coverage_with_branches_is_the_same(suite):
    suite.write({"lib.py": LIB})
    suite.tests(a="import lib; lib.tour()")
    command, reports = "coverage run --branch --source=. -m pytest", []
    for line in (command, suite.line(command)):
        suite.edit(f"rm -f .coverage && {line} && coverage json")
        reports.append(json.loads((suite.root / "coverage.json").read_text())["files"])
    assert "lib.py::keeper" in suite.report("export")["tests"][0]["functions"]
    assert reports[1] == reports[0]


@pytest.fixture
def cached(project):
    """A project with a warm cache, whose test says whether it has probes."""
    # A file that names `co_consts` would get no probes.
    project.tests(
        a="import lib; lib.f(); print('constants:', len(getattr(lib.f.__code__, 'co_' + 'consts')))"
    )
    project.write({"lib.py": "def f(): int()\ndef unused(): int()"})
    project.command = "pytest -qs"
    assert "constants: 1\n" not in project.expect("a").out
    return project


def bytecode(project):
    found = list(project.scratch.glob("home/.cache/pawmark/*/bytecode/*"))
    assert found
    return found


def test_a_plain_run_never_loads_probed_bytecode(cached):
    files = [
        it for it in cached.scratch.rglob("*") if it.is_file() and it.suffix not in (".db", ".so")
    ]
    # The shims are links to the binary.
    files = [it for it in files if not it.is_symlink()]
    assert {it for it in files if b"\0pawmark" in it.read_bytes()} <= set(bytecode(cached))
    assert "constants: 1\n" in cached.shell(cached.command).out
    assert "constants: 1\n" not in cached.expect("a", flags="--all").out


def block(path):
    """Unlike permissions, this stops root too."""
    path.unlink()
    path.mkdir()


DAMAGE = {
    "garbage": lambda path: path.write_bytes(b"not bytecode"),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "altered": lambda path: path.write_bytes(path.read_bytes().replace(b"constants", b"konstants")),
    "unwritable": block,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_does_no_harm(cached, damage):
    for path in bytecode(cached):
        DAMAGE[damage](path)
    assert "constants:" in cached.expect("a", flags="--all").out
    cached.edit("sed -i '2s/int/str/' lib.py")
    cached.expect("")
    cached.edit("sed -i '1s/int/str/' lib.py")
    cached.expect("a")
