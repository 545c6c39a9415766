use pawmark_source::Granularity::{Class, Function};

use crate::project::Project;

const CART: &str = "shop/cart.py";

pub const PROJECT: Project = Project {
    files: &[
        (
            CART,
            r#""""About the module."""
import math

RATE = 19
HANDLERS = {"free": lambda cart: cart.price(1)}


class Cart:
    """About the class."""

    def __init__(self):
        self.items = [2]

    def total(self):
        """About the total."""
        if self.items:
            self.items.sort()
            self.count = round(3)
        return f"{self.count: >4}"

    def ranked(self):
        limit = 5
        return sorted(
            self.items,
            key=lambda item: item.rank(limit),
        )

    def hook(self):
        pass

    @property
    def size(self):
        return len(self.items)


@app.get("/cart")
def show():
    """About the route."""
    return getattr(helpers, "extra")


def first(): return start(6)
def second(): return start(7)
READY = second()
"#,
        ),
        (
            "shop/main.py",
            "from shop.cart import *\ndef main(rate=divmod(1, 2)):\n    return abs(first())\n",
        ),
    ],
    sites: &[
        ("free", CART, ("<lambda>", &["HANDLERS"])),
        ("init", CART, ("__init__", &["[2]"])),
        ("total", CART, ("total", &["def total"])),
        ("ranked", CART, ("ranked", &["limit = 5"])),
        ("key", CART, ("<lambda>", &["key="])),
        ("show", CART, ("show", &["@app"])),
        ("first", CART, ("first", &["start(6)"])),
        ("main", "shop/main.py", ("main", &["abs("])),
    ],
};

#[test]
fn sites_stand_for_their_functions() {
    PROJECT.check_functions(
        CART,
        &[
            (("total", &["def total"]), "Cart.total"),
            (("size", &["len("]), "Cart.size"),
            (("show", &["@app"]), "show"),
            (("<lambda>", &["HANDLERS"]), "free"),
            (("<lambda>", &[]), "free | Cart.ranked.key"),
            (("<module>", &["RATE"]), ""),
            (("total", &["limit = 5"]), "whole"),
            (("unknown", &[]), "whole"),
        ],
    );
}

#[test]
fn bodies_and_shapes_are_told_apart() {
    let pair = "def first(): return start(6)\ndef second(): return start(7)\n";
    let swapped: String = pair.split_inclusive('\n').rev().collect();
    PROJECT.check(
        Function,
        &[
            ("price(1)", "price(2)", "free"),
            ("rank(limit)", "rank(0)", "key"),
            ("limit = 5", "limit = 6", "ranked key"),
            ("[2]", "[3]", "init total ranked key"),
            ("            self.count =", "        self.count =", "total"),
            (": >4", ":>4", "total"),
            ("RATE = 19", "RATE = 20", "cart.py"),
            ("import math", "import os", "cart.py"),
            ("\"/cart\"", "\"/basket\"", "cart.py"),
            ("def total(self)", "def total(self, tax=0)", "cart.py"),
            (pair, &swapped, ""),
            (
                "def second(): return start(7)\nREADY = second()",
                "READY = second()\ndef second(): return start(7)",
                "cart.py",
            ),
            // Neither a stub nor the call of a generator meets a probe.
            ("pass", "self.items.clear()", "cart.py"),
            ("return start(6)", "yield start(6)", "cart.py"),
        ],
    );
    PROJECT.check(
        Class,
        &[
            ("len(", "max(", "free init total ranked key show first"),
            ("price(1)", "price(2)", "free show first"),
        ],
    );
}

#[test]
fn a_new_function_reaches_what_mentions_it() {
    PROJECT.check(
        Function,
        &[
            ("READY", "def added(): return 1\nREADY", ""),
            ("READY", "def round(x): return x\nREADY", "total"),
            ("READY", "def abs(x): return x\nREADY", "main"),
            ("READY", "def divmod(x): return x\nREADY", "main.py"),
            ("READY", "def extra(): return 1\nREADY", "show"),
            ("READY", "def first(): return 1\nREADY", "first main"),
            ("READY", "def __getattr__(name): return name\nREADY", "cart.py"),
            ("READY", "@app.get('/')\ndef added(): return 1\nREADY", "cart.py"),
            ("    def hook", "    def _added(self): return 1\n    def hook", "cart.py"),
            ("def second(): return start(7)\n", "", "cart.py"),
            ("file tests/test_new.py", "def abs(x): return x", ""),
        ],
    );
}

#[test]
fn docstrings_count_where_code_may_read_them() {
    PROJECT.check(
        Function,
        &[
            ("About the module", "On the module", ""),
            ("About the total", "On the total", ""),
            ("About the class", "On the class", "cart.py"),
            ("About the route", "On the route", "cart.py"),
        ],
    );
    let files = &[("a.py", "def f():\n    'Usage'\n    return g()\nHELP = f.__doc__\n")];
    Project { files, sites: &[] }.check(Function, &[("Usage", "Help", "a.py")]);
}
