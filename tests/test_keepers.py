"""A test that only gets a kept value depends on all that went into it."""

from types import SimpleNamespace

import pytest
from cases import COMMAND, case, due_after_each, lay_out, outcomes, package, tidy
from harness import Project, scratch_folder

MEMOIZE = """
    def memoize(function):
        kept = {}
        @functools.wraps(function)
        def wrapper(*key):
            if key not in kept:
                kept[key] = function(*key)
            return kept[key]
        return wrapper
"""
FILL = """
    def fill(table, make):
        if "k" not in table:
            table["k"] = make()
        return table["k"]
"""
WIDE = "import pytest\n@pytest.fixture(scope='{}')\ndef it(): return {}"

# Each keeps what `load()` gives, and `f()` hands it out. A tuple adds arguments for `case`.
PATTERNS = {
    "lru_cache": "@functools.lru_cache\ndef f(): return load()",
    "lru_cache with a size": "@functools.lru_cache(maxsize=8)\ndef f(): return load()",
    "cache renamed": "from functools import cache as keep\n@keep\ndef f(): return load()",
    "cache called": "f = functools.lru_cache(None)(load)",
    "cache of a lambda": "f = functools.cache(lambda: load())",
    "cache in a variable": "keep = functools.lru_cache(8)\n@keep\ndef f(): return load()",
    "cache in a table": "T = {'k': functools.cache(load)}\ndef f(): return T['k']()",
    "cache from elsewhere": (
        "from PKG.util import keep\n@keep\ndef f(): return load()",
        {"files": {"util.py": "import functools\ndef keep(g): return functools.cache(g)"}},
    ),
    "cached method": "class C:\n    @functools.cache\n    def m(self): return load()\nf = C().m",
    "cache made by a constructor": """
        class C:
            def __init__(self): self.get = functools.cache(self.make)
            def make(self): return load()
        it = C()
        def f(): return it.get()
    """,
    "cached_property": """
        class C:
            @functools.cached_property
            def value(self): return load()
        it = C()
        def f(): return it.value
    """,
    "global": """
        kept = None
        def f():
            global kept
            if kept is None:
                kept = load()
            return kept
    """,
    "global with a filler": """
        kept = None
        def fill():
            global kept
            kept = load()
        def f():
            if kept is None:
                fill()
            return kept
    """,
    "globals": "def f(): return globals().get('kept') or globals().setdefault('kept', load())",
    "rebound function": """
        def f():
            global f
            value = load()
            f = lambda: value
            return value
    """,
    "table": "T = {}\ndef f(): return T.get(0) or T.setdefault(0, load())",
    "list": "T = []\ndef f():\n    T or T.append(load())\n    return T[0]",
    "filled by the caller": """
        T = {}
        def get(): return T.get(0)
        def put(value): T[0] = value
        def f():
            if not get():
                put(load())
            return get()
    """,
    "class attribute": """
        class C:
            kept = None
            @classmethod
            def get(cls):
                cls.kept = cls.kept or load()
                return cls.kept
        f = C.get
    """,
    "class table through self": """
        class C:
            table = {}
            def get(self): return self.table.get(0) or self.table.setdefault(0, load())
        def f(): return C().get()
    """,
    "type of self": """
        class C:
            def get(self):
                if not hasattr(self, "kept"):
                    setattr(type(self), "kept", load())
                return self.kept
        def f(): return C().get()
    """,
    "function attribute": "def f():\n    f.it = getattr(f, 'it', 0) or load()\n    return f.it",
    "mutable default": "def f(kept=[]):\n    kept or kept.append(load())\n    return kept[0]",
    "closure": """
        def make():
            kept = None
            def get():
                nonlocal kept
                kept = kept or load()
                return kept
            return get
        f = make()
    """,
    "own decorator": f"{MEMOIZE}    @memoize\n    def f(): return load()",
    "own decorator from elsewhere": (
        "from PKG.util import memoize\n@memoize\ndef f(): return load()",
        {"files": {"util.py": f"    import functools{MEMOIZE}"}},
    ),
    "own decorator class": """
        class Once:
            def __init__(self, make): self.make, self.kept = make, None
            def __call__(self):
                self.kept = self.kept or self.make()
                return self.kept
        @Once
        def f(): return load()
    """,
    "own descriptor": """
        class lazy:
            def __init__(self, make): self.make = make
            def __get__(self, it, owner):
                value = it.__dict__[self.make.__name__] = self.make(it)
                return value
        class C:
            @lazy
            def value(self): return load()
        it = C()
        def f(): return it.value
    """,
    "lazy property": """
        class C:
            kept = None
            @property
            def value(self):
                if self.kept is None:
                    self.kept = load()
                return self.kept
        it = C()
        def f(): return it.value
    """,
    "singleton": """
        class C:
            def __new__(cls):
                if not hasattr(cls, "only"):
                    cls.only = super().__new__(cls)
                    cls.only.value = load()
                return cls.only
        def f(): return C().value
    """,
    "singleton by metaclass": """
        class Only(type):
            made = {}
            def __call__(cls):
                if cls not in cls.made:
                    cls.made[cls] = super().__call__()
                return cls.made[cls]
        class C(metaclass=Only):
            def __init__(self): self.value = load()
        def f(): return C().value
    """,
    "shared state": """
        class C:
            state = {}
            def __init__(self):
                self.__dict__ = self.state
                if not self.state:
                    self.value = load()
        def f(): return C().value
    """,
    "lazy part of a kept object": """
        class C:
            def __init__(self): self.kept = {}
            def get(self): return self.kept.get(0) or self.kept.setdefault(0, load())
        shared = functools.cache(C)
        def f(): return shared().get()
    """,
    "argument": f"{FILL}    T = {{}}\n    def f(): return fill(T, load)",
    "argument to another module": (
        "from PKG.util import fill\nT = {}\ndef f(): return fill(T, load)",
        {"files": {"util.py": FILL}},
    ),
    "alias": "T = {}\ndef f():\n    t = T\n    t[0] = t.get(0) or load()\n    return t[0]",
    "bound method": """
        T = {}
        get, put = T.get, T.setdefault
        def f(): return get(0) or put(0, load())
    """,
    "accessor": """
        T = {}
        def table(): return T
        def f(): return table().get(0) or table().setdefault(0, load())
    """,
    "another module": (
        "from PKG import state\ndef f():\n    state.X = state.X or load()\n    return state.X",
        {"files": {"state.py": "X = None"}},
    ),
    "imported table": (
        "from PKG.state import T\ndef f(): return T.get(0) or T.setdefault(0, load())",
        {"files": {"state.py": "T = {}"}},
    ),
    "__missing__": """
        class Table(dict):
            def __missing__(self, key): return self.setdefault(key, load())
        T = Table()
        def f(): return T[0]
    """,
    "__getattr__": """
        class C:
            def __getattr__(self, name):
                setattr(self, name, load())
                return vars(self)[name]
        it = C()
        def f(): return it.value
    """,
    "module __getattr__": (
        """
        def __getattr__(name):
            if name != "VALUE":
                raise AttributeError(name)
            globals()[name] = load()
            return globals()[name]
        """,
        {"check": "lib.VALUE", "first": "lib.VALUE"},
    ),
    "defaultdict": "import collections\nT = collections.defaultdict(load)\ndef f(): return T[0]",
    "generator": """
        def values():
            value = load()
            while True:
                yield value
        it = values()
        def f(): return next(it)
    """,
    "generator that fills": """
        T = []
        def values():
            yield 0
            T or T.append(load())
            yield T[0]
        def f(): return sum(values())
    """,
    "coroutine": """
        import asyncio
        T = {}
        async def fetch():
            await asyncio.sleep(0)
            return load()
        async def get(): return T.get(0) or T.setdefault(0, await asyncio.create_task(fetch()))
        def f(): return asyncio.run(get())
    """,
    "thread": """
        from concurrent.futures import ThreadPoolExecutor
        @functools.cache
        def f():
            with ThreadPoolExecutor() as pool:
                return pool.submit(load).result()
    """,
    "thread local": """
        import threading
        local = threading.local()
        def f():
            local.value = getattr(local, "value", 0) or load()
            return local.value
    """,
    "context variable": """
        import contextvars
        it = contextvars.ContextVar("it", default=0)
        def f():
            it.get() or it.set(load())
            return it.get()
    """,
    "cache within a cache": (
        "@functools.cache\ndef g(): return load()\n@functools.cache\ndef f(): return g()",
        {"first": "lib.g()", "top": "def test_second(): lib.f()"},
    ),
    "lazy import": (
        "def f():\n    from PKG.lazy import X\n    return X",
        {"files": {"lazy.py": "from PKG import lib\nX = lib.load()"}},
    ),
    "wide fixture": (
        "",
        {"check": "it", "first": "it", "takes": "it", "top": WIDE.format("session", "lib.load()")},
    ),
    "lazy object in a wide fixture": (
        """
        class C:
            def __init__(self): self.kept = None
            def get(self):
                self.kept = self.kept or load()
                return self.kept
        """,
        {"check": "it.get()", "first": "it.get()", "takes": "it"}
        | {"top": WIDE.format("module", "lib.C()")},
    ),
    "closure in a wide fixture": (
        MEMOIZE,
        {"check": "it()", "first": "it()", "takes": "it"}
        | {"top": WIDE.format("module", "lib.memoize(lib.load)")},
    ),
}

# A later test may get these values without any call, so they count for all users of the module.
IMPLICIT = ("cache made by a constructor", "own descriptor", "singleton by", "module __getattr__")

LOADS = {
    "function": ("def load(): return <<1|2>>", {}),
    "file": (
        "def load():\n    with open('PKG/data') as it: return int(it.read())",
        {"data": "<<1|2>>"},
    ),
}


def keeper(pattern, load, files):
    source, options = pattern if isinstance(pattern, tuple) else (pattern, {})
    options = {"first": "lib.f()", **options, "files": options.get("files", {}) | files}
    return case(f"import functools\n{load}\n{tidy(source)}", **options)


CASES = {
    f"{name} over a {kind}": keeper(pattern, *load)
    for name, pattern in PATTERNS.items()
    for kind, load in LOADS.items()
}


def footprints(project):
    """By test: its functions, and its files in the project."""
    return {
        test["name"]: {it for it in test["files"] + test.get("functions", []) if it[0] != "/"}
        for test in project.report("export")["tests"]
    }


@pytest.fixture(scope="module")
def kept(runner):
    with scratch_folder() as folder:
        project = Project(folder, runner=runner)
        lay_out(project, CASES)
        project.expect("", COMMAND, "--isolate")
        cold = footprints(project)
        project.edit("rm -r .pawmark")
        project.expect("", COMMAND)
        warm, due = footprints(project), due_after_each(project, CASES)
        lay_out(project, CASES, edited=True)
        return SimpleNamespace(cold=cold, warm=warm, due=due, ran=outcomes(project.run(COMMAND)))


@pytest.mark.parametrize("name", CASES)
def test_a_kept_value_brings_the_cold_footprint_with_it(kept, name):
    folder = package(name)
    target = f"{folder}/test_it.py::test_target"
    beneath = f"{folder}/data" if name.endswith("file") else f"{folder}/lib.py::load"
    assert beneath in kept.cold[target]
    assert kept.cold[target] - kept.warm[target] == set()


@pytest.mark.parametrize("name", CASES)
def test_an_edit_beneath_a_cache_selects_its_user_and_no_bystander(kept, name):
    assert "target" in kept.due[name]
    assert kept.ran[package(name)]["target"] == "FAILED"
    assert name.startswith(IMPLICIT) or kept.due[name].get("bystander") is None


LIBRARY = "import functools\nread = functools.cache(lambda name: open(name).read())"


@pytest.mark.parametrize(
    ("reads", "due"),
    [
        ("open('d').read()", "b"),
        ("import pathlib; pathlib.Path('d').read_text()", "b"),
        ("import own; own.read('d')", "b"),
        ("import outer; outer.read('d')", "b c"),
        ("import installed; installed.read('d')", "b c"),
    ],
)
def test_later_tests_inherit_a_file_only_from_code_that_may_keep_it(project, reads, due):
    installed = "venv/lib/site-packages"
    project.tests(a="pass", b=reads, c="pass")
    project.write({"own.py": LIBRARY, "../outside/outer.py": LIBRARY, "d": "1"})
    project.write({f"{installed}/installed.py": LIBRARY})
    project.env["PYTHONPATH"] = f"{project.env['OUTSIDE']}:{project.root / installed}"
    project.expect("a b c")
    project.edit("echo 2 > d")
    project.expect(due)
