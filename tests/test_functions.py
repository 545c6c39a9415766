"""An edit selects the tests that it breaks, and spares others that use the same module."""

from types import SimpleNamespace

import pytest
from cases import COMMAND, case, due_after_each, lay_out, outcomes, package
from harness import Project, scratch_folder

F = "def f(): return <<1|2>>"
X = "X = <<1|2>>"
ADDED = "def get_a(): return 0\n<<|def get_b(): return 0>>"
GENERATOR = "def f():\n    yield 0\n    yield <<1|2>>"
COROUTINE = "import asyncio\nasync def f():\n    await asyncio.sleep(0)\n    return <<1|2>>"
STARTED = "import pytest\n@pytest.fixture(scope='module')\ndef it():\n    it = lib.f()\n"
STARTED += "    it.send(None)\n    return it"
FINISH = "import pytest\nwith pytest.raises(StopIteration) as end: {}.send(None)\nend.value.value"
LOOP = """
    import queue, threading
    asked, told = queue.Queue(), queue.Queue()
    def loop():
        while asked.get():
            told.put(<<1|2>>)
    thread = threading.Thread(target=loop, daemon=True)
    def ask():
        asked.put(True)
        return told.get()
"""
STOP = "found = lib.ask()\nlib.asked.put(False)\nlib.thread.join()\nfound"
POOL = "import multiprocessing\nlib.pool = multiprocessing.get_context('fork').Pool(1)\n"
LAST_JOB = "found = lib.pool.apply(lib.f)\nlib.pool.close()\nlib.pool.join()\nfound"
METHODS = "    def a(self): return self.b()\n", "    def b(self): return 1\n"
FIXTURE = "import pytest\n@pytest.fixture\ndef it(request): return {}"
GENERATING = """
    def pytest_generate_tests(metafunc):
        metafunc.parametrize("it", [metafunc.module.X], ids=["only"])
"""
REGISTRY = """
    handlers = {}
    def handles(function):
        handlers[function.__name__] = function
        return function
"""
PLUGINS = """
    class Base:
        all = []
        def __init_subclass__(cls): Base.all.append(cls)
"""


def lazily(source, **options):
    lib = "def f():\n    from PKG import lazy\n    return lazy.one()"
    return case(
        lib, first="lib.f()", files={"lazy.py": f"def one(): return 1\n{source}"}, **options
    )


# Nobody is spared by a top-level statement of unknown effect, nor by code that runs without probes.
BREAKING = {
    "function": case(F),
    "callee": case("def g(): return <<1|2>>\ndef f(): return g()"),
    "function removed": case("<<def f(): return 1|>>"),
    "function redefined": case("def f(): return 1\n<<|def f(): return 2>>"),
    "function made async": case("<<|async >>def f(): return 1"),
    "lambda": case("f = lambda: <<1|2>>"),
    "lambda in a table": case("T = [lambda: 0, lambda: <<1|2>>]", "lib.T[1]()"),
    "lambdas swapped": case("T = [<<lambda: 0, lambda: 1|lambda: 1, lambda: 0>>]", "lib.T[1]()"),
    "method": case("class C:\n    def m(self): return <<1|2>>", "lib.C().m()"),
    "property": case("class C:\n    @property\n    def p(self): return <<1|2>>", "lib.C().p"),
    "nested function": case("def f():\n    def g(): return <<1|2>>\n    return g()"),
    "closure from import": case("def make():\n    return lambda: <<1|2>>\nf = make()"),
    "generator": case(GENERATOR, "sum(lib.f())"),
    "generator from a test": case(GENERATOR, "next(lib.it)", "lib.it = lib.f(); next(lib.it)"),
    "generator from a fixture": case(GENERATOR, "next(it)", "assert it", STARTED, "it"),
    "generator expression": case(
        "def f(): return (n * <<1|2>> for n in (0, 1))",
        "next(lib.it)",
        "lib.it = lib.f(); next(lib.it)",
    ),
    "coroutine": case(COROUTINE, "lib.asyncio.run(lib.f())"),
    "coroutine from a test": case(
        COROUTINE, FINISH.format("lib.it"), "lib.it = lib.f(); lib.it.send(None)"
    ),
    "coroutine from a fixture": case(COROUTINE, FINISH.format("it"), "assert it", STARTED, "it"),
    "thread": case(
        F,
        "with ThreadPoolExecutor() as pool: job = pool.submit(lib.f)\njob.result()",
        top="from concurrent.futures import ThreadPoolExecutor",
    ),
    "thread from a test": case(LOOP, STOP, "lib.thread.start(); lib.ask()"),
    "forked worker": case(F, "import os\nif not os.fork(): os._exit(lib.f())\nos.wait()[1] // 256"),
    "forked pool": case(F, POOL + LAST_JOB),
    "forked pool from a test": case(F, LAST_JOB, POOL + "lib.pool.apply(lib.f)", spares=False),
    "child interpreter": case(
        F,
        "import subprocess\nsubprocess.call(['python', '-c', 'from PKG.lib import f; exit(f())'])",
    ),
    "default argument": case("def f(n=<<1|2>>): return n"),
    "default from a constant": case(f"{X}\ndef f(*, n=X): return n"),
    "decorator added": case(
        "def d(g): return lambda: g() + 1\n<<|@d>>\ndef f(): return 1", spares=False
    ),
    "decorator edited": case("def d(g): return <<g|int>>\n@d\ndef f(): return 1", spares=False),
    "decorator argument": case(
        "def d(n): return lambda g: lambda: n\n@d(<<1|2>>)\ndef f(): pass", spares=False
    ),
    "constant": case(X, "lib.X"),
    "constant in a function": case(f"{X}\nY = X * 1\ndef f(): return Y"),
    "constant from a call": case(f"{F}\nX = f()", "lib.X", spares=False),
    "statements reordered": case("<<X = 2\nX = 1|X = 1\nX = 2>>", "lib.X"),
    "class attribute": case(f"class C:\n    {X}", "lib.C().X"),
    "dataclass field": case(
        "import dataclasses\n@dataclasses.dataclass\nclass C:\n    a: int = 0\n    <<|b: int = 0>>",
        "len(lib.dataclasses.astuple(lib.C()))",
    ),
    "enum member": case(
        "import enum\nclass E(enum.Enum):\n    A = 1\n    <<|B = 2>>", "len(lib.E)"
    ),
    "base class": case("class A: X = 1\nclass B: X = 2\nclass C(<<A|B>>): pass", "lib.C.X"),
    "override added": case(
        "class A:\n    def m(s): return 1\nclass B(A):\n    pass\n    <<|def m(s): return 2>>",
        "lib.B().m()",
    ),
    "special method added": case(
        "class C:\n    pass\n    <<|def __len__(self): return 0>>", "bool(lib.C())"
    ),
    "visitor method added": case(
        "import ast\nclass V(ast.NodeVisitor):\n    n = 1\n    <<|def visit_Name(s, _): s.n = 2>>",
        "it = lib.V()\nit.visit(lib.ast.parse('a'))\nit.n",
    ),
    "shadowed builtin": case("def f(): return len('a')\n<<|def len(_): return 2>>"),
    "computed getattr": case(X, "getattr(lib, 'x'.upper())"),
    "computed getattr finds more": case(ADDED, "sum(hasattr(lib, 'get_' + it) for it in 'ab')"),
    "computed method": case(
        "class C:\n    def f(s): return getattr(s, 'on_' + 'a'.strip(), lambda: 1)()\n"
        "    <<|def on_a(s): return 2>>",
        "lib.C().f()",
    ),
    "dir": case(ADDED, "sum(it.startswith('get_') for it in dir(lib))"),
    "vars": case(ADDED, "sum(it.startswith('get_') for it in vars(lib))"),
    "getmembers": case(ADDED, "import inspect\nlen(inspect.getmembers(lib, callable)) - 1"),
    "globals": case(f"{X}\ndef f(): return globals()['x'.upper()]"),
    "eval": case(f"{X}\ndef f(): return eval('x'.upper())"),
    "docstring": case("def f(): '<<1|2>>'", "int(lib.f.__doc__)"),
    "annotation": case("def f(a: <<1|2>>): pass", "lib.f.__annotations__['a']"),
    "source": case(
        "def f():\n    pass  # <<1|2>>", "import inspect\nint(inspect.getsource(lib.f)[-2])"
    ),
    "star import": case("from PKG.base import *\ndef f(): return X", files={"base.py": X}),
    "star import shadows": case(
        "X = 1\nfrom PKG.base import *\ndef f(): return X", files={"base.py": "Y = 0\n<<|X = 2>>"}
    ),
    "re-export": case("from PKG.base import X as Y", "lib.Y", files={"base.py": X}),
    "re-export redirected": case(
        "from PKG.base import <<a|b>> as f",
        files={"base.py": "a = lambda: 1\nb = lambda: 2"},
        spares=False,
    ),
    "patch by string": case(
        "<<def gone(): pass|>>\ndef f(): return 1",
        "from unittest import mock\nwith mock.patch('PKG.lib.gone'): found = lib.f()\nfound",
    ),
    "pickle": case(X, "import pickle\npickle.loads(b'cPKG.lib\\nX\\n.')"),
    "registered function": case(f"{REGISTRY}    @handles\n    {F}", "lib.handlers['f']()"),
    "registration added": case(
        f"{REGISTRY}    @handles\n    def a(): pass\n    <<|@handles>>\n    def b(): pass",
        "len(lib.handlers)",
        spares=False,
    ),
    "singledispatch": case(
        "import functools\n@functools.singledispatch\ndef f(_): return 1\n"
        "<<|@f.register(int)\ndef _(_): return 2>>",
        "lib.f(0)",
        spares=False,
    ),
    "__init_subclass__": case(
        f"{PLUGINS}    class A(Base): pass\n    <<|class B(Base): pass>>",
        "len(lib.Base.all)",
        spares=False,
    ),
    "__subclasses__": case(
        "class Base: pass\nclass A(Base): pass\n<<|class B(Base): pass>>",
        "len(lib.Base.__subclasses__())",
    ),
    "skip mark removed": case("", "2", top="import pytest\n<<@pytest.mark.skip|>>"),
    "skip condition": case(X, "2", top="import pytest\n@pytest.mark.skipif(lib.X == 1, reason='')"),
    "parametrize table": case(
        "T = [<<1|2>>]",
        "n",
        top="import pytest\n@pytest.mark.parametrize('n', lib.T, ids=['n'])",
        takes="n",
    ),
    "fixture": case("", "f", top=f"import pytest\n@pytest.fixture\n{F}", takes="f"),
    "fixture overridden": case(
        "",
        "f",
        top="import pytest\n<<|@pytest.fixture\ndef f(): return 2>>",
        takes="f",
        files={"conftest.py": "import pytest\n@pytest.fixture\ndef f(): return 1"},
        spares=False,
    ),
    "autouse fixture added": case(
        "",
        "1",
        top="import pytest\n<<|@pytest.fixture(autouse=True)\ndef f(): raise ValueError>>",
        spares=False,
    ),
    "setup function added": case("", "1", top="<<|def setup_function(): 1 / 0>>", spares=False),
    "doctest": case(F, "1", files={"target.rst": ">>> from PKG import lib\n>>> lib.f()\n1"}),
    "doctest of a constant": case(
        X, "1", files={"target.rst": ">>> from PKG.lib import *\n>>> X\n1"}
    ),
    "reload": case(X, "import importlib\nimportlib.reload(lib).X", spares=False),
    "run_module": case(
        "", "import runpy\nrunpy.run_module('PKG.s')['X']", files={"s.py": X}, spares=False
    ),
    "run_path": case(F, "import runpy\nrunpy.run_path(lib.__file__)['f']()", spares=False),
    "lazy module raises": lazily("UNUSED = 1 // <<1|0>>"),
    "lazy module imports nothing": lazily("<<|from os import absent>>"),
    # What Pawmark cannot parse, Python may still run, and it may patch anything.
    "lazy module with a syntax error": lazily("def unused(): return <<1|(>>", spares=False),
    "name read through the request": case(
        "",
        "it",
        top=X,
        takes="it",
        spares=False,
        files={"conftest.py": FIXTURE.format("getattr(request.module, 'X', 0)")},
    ),
    "name added for the request": case(
        "",
        "it",
        top="<<|X = 2>>",
        takes="it",
        spares=False,
        files={"conftest.py": FIXTURE.format("getattr(request.node.parent.obj, 'X', 1)")},
    ),
    "name read while tests are generated": case(
        "", "it", top=X, takes="it", spares=False, files={"conftest.py": GENERATING}
    ),
    "caught import": case(
        "try:\n    from PKG.extra import g\n    X = 1\nexcept ImportError:\n    X = 2",
        "lib.X",
        spares=False,
        files={"extra.py": "<<def g(): pass|>>"},
    ),
    "class moved over an effect": case(
        "T = []\n<<{0}{1}|{1}{0}>>".format("T.append(0)\n", "class C: n = len(T)\n"), "lib.C.n"
    ),
    "default moved over an effect": case(
        "T = []\n<<{0}{1}|{1}{0}>>".format("T.append(0)\n", "def f(n=len(T)): return n\n")
    ),
    "patch by another test's import": case(
        "class C: n = 0",
        "lib.C.n",
        spares=False,
        files={
            "test_other.py": "import PKG.patch",
            "patch.py": "from PKG.lib import C\nC.n = <<1|2>>",
        },
    ),
    "patch added to another test": case(
        "T = [0]",
        "len(lib.T)",
        spares=False,
        files={"test_other.py": "from PKG import lib\n<<|lib.T.append(0)>>"},
    ),
    "standard submodule no longer imported": case(
        "<<import wsgiref.headers|>>", "import wsgiref\nlen([wsgiref.headers])", spares=False
    ),
    "call with a harmless name": case(
        "class C:\n    def join(self, n): self.n = n\nit = C()\nit.join(<<1|2>>)",
        "lib.it.n",
        spares=False,
    ),
    "forward reference in an alias": case(
        "import typing\nfrom PKG.types import T\nA = typing.List['list[T]']\ndef f(a: A): pass",
        "import typing\n'int' in str(typing.get_type_hints(lib.f))",
        files={"types.py": "T = <<int|str>>"},
    ),
    "methods listed through a variable": case(
        "class C:\n<<{0}{1}|{1}{0}>>".format(*METHODS) + "def f(cls): return [*vars(cls)]",
        "lib.f(lib.C).index('a') < lib.f(lib.C).index('b')",
    ),
    "method moved over a use of its name": case(
        "class C:\n<<{0}{1}|{1}{0}>>".format(
            "    def a(s, k=int): return k(1)\n", "    def int(s): pass\n"
        ),
        "lib.C().a()",
    ),
    "class shown to its member": case(
        "R = []\nclass F:\n    def __set_name__(self, owner, _): R.append(owner)\n"
        f"class C:\n    f = F()\n    {X}",
        "lib.R[0].X",
        spares=False,
    ),
    "latin-1": case("# coding: latin-1\ndef f(): return ord('<<é|ê>>') - 232", spares=False),
    "CRLF": case("def f():\r\n    return <<1|2>>\r"),
    "BOM": case(f"\ufeff{F}"),
}

TWO = "def f(): return g()\n", "def g(): return 1\n"
HARMLESS = {
    "comment": case("<<|# Above.\n\n>>def f():\n    return 1<<|  # Beside.>>"),
    "layout": case(
        "X = <<[1,0]|[\n    1,\n    0,\n]>>\ndef f():<< return X[0]|\n\treturn (X[0])>>"
    ),
    "quotes": case("""X = <<'a'|"a">>\ndef f(): return len(X + <<''|"">>)"""),
    "line ends": case("def f():<<\n|\r\n>>    return 1"),
    "function moved": case("<<{0}{1}|{1}{0}>>".format(*TWO)),
    "method moved": case("class C:\n<<{0}{1}|{1}{0}>>".format(*METHODS), "lib.C().a()"),
    "function added": case("<<|def new(): return 2>>\ndef f(): return 1"),
    "constant added": case("<<|NEW = 2>>\ndef f(): return 1"),
    "unused function edited": case("def unused(): return <<1|2>>\ndef f(): return 1"),
    "unused method edited": case(
        "class C:\n{}{}    def c(s): return <<1|2>>".format(*METHODS), "lib.C().a()"
    ),
    "comment in the test": case("def f(): return 1", top="<<|# New.\n>>"),
}

# By case: the reason that `why` gives, and the chain after the test's own function.
WHY = {
    "callee": ("the function g in PKG/lib.py:1 changed", ["the function g in PKG/lib.py"]),
    "method": ("the function C.m in PKG/lib.py:2 changed", ["the function C.m in PKG/lib.py"]),
    "constant in a function": (
        "the definition of X in PKG/lib.py:1 changed",
        ["the function f in PKG/lib.py", "the definition of Y in PKG/lib.py"],
    ),
}


@pytest.fixture(scope="module")
def edited(runner):
    with scratch_folder() as folder:
        project = Project(folder, runner=runner)
        lay_out(project, BREAKING | HARMLESS)
        project.expect("", COMMAND)
        idle = outcomes(project.run(COMMAND))
        due = due_after_each(project, BREAKING | HARMLESS)
        lay_out(project, {name: BREAKING[name] for name in WHY}, edited=True)
        why = {it: project.report("why", f"{package(it)}/test_it.py::test_target") for it in WHY}
        lay_out(project, BREAKING, edited=True)
        return SimpleNamespace(idle=idle, due=due, why=why, ran=outcomes(project.run(COMMAND)))


def test_nothing_runs_before_the_edits(edited):
    assert edited.idle == {}


@pytest.mark.parametrize("name", BREAKING)
def test_an_edit_selects_the_test_that_it_breaks_and_no_bystander(edited, name):
    ran, due = edited.ran[package(name)], edited.due[name]
    (broken,) = (it for it in ran if it.startswith("target") and ran[it] in ("FAILED", "ERROR"))
    assert broken in due
    assert due.get("bystander") is None


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_edit_selects_nothing(edited, name):
    assert edited.due[name] == {}


@pytest.mark.parametrize("name", WHY)
def test_why_names_the_code_with_its_line_and_the_chain(edited, name):
    (test,) = edited.why[name]["tests"]
    reason, *chain = (it.replace(package(name), "PKG") for it in [test["reason"], *test["through"]])
    assert reason == WHY[name][0]
    assert [it for it in chain if it in WHY[name][1]] == WHY[name][1]


def test_a_doctest_depends_on_its_docstring_and_on_what_it_calls(suite):
    source = "def {0}():\n    '''\n    >>> {0}()\n    {1}\n    '''\n    return {1}\n"
    suite.write({"lib.py": "".join(map(source.format, "abc", "123"))})
    suite.command = "pytest --doctest-modules"
    suite.expect("")
    suite.edit("sed -i 's/^    1/    11/; s/return 2/return 22/' lib.py")
    assert "2 failed" in suite.expect("", code=1).out


def test_a_lazily_imported_module_may_parse_and_yet_not_compile(suite):
    suite.tests(a="import lazy; lazy.used()")
    suite.write({"lazy.py": "def used(): pass\ndef unused(): used()"})
    suite.expect("a")
    suite.write({"lazy.py": "def used(): pass\ndef unused(): await used()"})
    suite.expect("a", code=1)


REGISTER = "ALL = []\ndef add(): ALL.append(1)\ndef drop(): ALL.pop()\nON = False\n"
CHANGES = {
    "registry": ("lib.add()", "lib.drop()"),
    "attribute": ("lib.ON = True", "lib.ON = False"),
    "variable": ("os.environ['ON'] = '1'", "del os.environ['ON']"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_failure_before_the_clean_up_brings_the_later_tests_back(suite, change):
    do, undo = CHANGES[change]
    clean = "import lib; assert not (lib.ALL or lib.ON or os.getenv('ON'))"
    suite.write({"lib.py": f"{REGISTER}def f(): return 1\ndef g(): return 1"})
    guarded = f"import lib\n{do}\ntry: assert lib.g() == 1\nfinally: {undo}"
    suite.tests(a=clean, b=guarded, c=f"import lib\n{do}\nassert lib.f() == 1\n{undo}")
    suite.tests(d=clean, e="import lib; lib.f()", f=clean)
    suite.expect("a b c d e f")
    suite.edit("sed -i 's/f(): return 1/f(): return 22/' lib.py")
    result = suite.expect("c d e f", code=1)
    assert "3 failed, 1 passed, 2 deselected" in result.out
    assert "test_c failed after changing a global" in result.err


def test_a_file_that_can_no_longer_be_divided_may_patch_anything(project):
    project.write({"lib.py": "N = 1"})
    project.tests(a="import lib; assert lib.N == 1", b="pass", c="pass")
    project.expect("a b c")
    project.edit("rm test_c.py")
    project.expect("")
    project.edit("sed -i '1i # coding: latin-1\\nimport lib; lib.N = 2' test_b.py")
    project.expect("a b", code=1)
