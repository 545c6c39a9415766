//! Whether top-level code does nothing but bind names.

use std::slice;

use ruff_python_ast::helpers::any_over_body;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};

use crate::imports::{Alias, Globals, aliases, dotted, is_standard};

/// Calls of these, and of all beneath them, change nothing but their result.
#[rustfmt::skip]
const PURE: &[&str] = &[
    "abc.ABC", "abc.ABCMeta", "abc.abstractmethod", "collections", "contextlib.asynccontextmanager",
    "contextlib.contextmanager", "contextvars.ContextVar", "dataclasses", "datetime",
    "decimal.Decimal", "enum", "fractions", "functools", "inspect", "itertools", "json.dumps",
    "json.loads", "logging.getLogger", "math", "operator", "os.environ.get", "os.getenv", "os.path",
    "pathlib", "platform", "pytest.mark", "pytest.param", "re", "string", "struct", "textwrap",
    "threading.Lock", "threading.RLock", "threading.local", "types", "typing", "typing_extensions",
    "unittest.expectedFailure", "unittest.mock.patch", "unittest.skip", "unittest.skipIf",
    "unittest.skipUnless", "weakref.WeakKeyDictionary", "weakref.WeakValueDictionary",
];
const IMPURE_BUILTINS: [&str; 11] = [
    "__import__",
    "delattr",
    "eval",
    "exec",
    "globals",
    "locals",
    "next",
    "open",
    "print",
    "setattr",
    "vars",
];
/// Methods of strings, containers, paths and properties that only compute.
#[rustfmt::skip]
const PURE_METHODS: &[&str] = &[
    "absolute", "copy", "decode", "deleter", "difference", "encode", "endswith", "format",
    "fromkeys", "getter", "intersection", "items", "join", "joinpath", "keys", "lower", "lstrip",
    "maketrans", "partition", "rstrip", "setter", "split", "splitlines", "startswith", "strip",
    "union", "upper", "values",
];
/// Standard modules whose import changes the process, or how the importer is compiled.
const LOUD_IMPORTS: [&str; 6] =
    ["__future__", "antigravity", "readline", "rlcompleter", "site", "this"];
const ALWAYS_LOADED: [&str; 2] = ["collections.abc", "os.path"];
const CHANGING_METHODS: [&str; 9] =
    ["add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"];

pub fn is_beneath(path: &str, roots: &[&str]) -> bool {
    let is_under =
        |root| path.strip_prefix(root).is_some_and(|it| it.is_empty() || it.starts_with('.'));
    roots.iter().copied().any(is_under)
}

pub fn is_pure_callee(callee: &Expr, globals: &Globals) -> bool {
    let is_method = |it: &ast::ExprAttribute| PURE_METHODS.contains(&it.attr.as_str());
    callee.as_attribute_expr().is_some_and(is_method)
        || globals.resolve_callee(callee).is_some_and(|path| match path.strip_prefix("builtins.") {
            Some(name) => !IMPURE_BUILTINS.contains(&name),
            None => is_beneath(&path, PURE) && path != "enum.global_enum",
        })
}

pub fn is_loud(import: &Alias) -> bool {
    // Loading a submodule gives its package an attribute, for every importer of the package.
    let is_submodule = import.loads.contains('.') && !ALWAYS_LOADED.contains(&&*import.loads);
    let is_listed = is_beneath(&import.loads, &LOUD_IMPORTS);
    import.name == "*" || !is_standard(&import.loads) || is_submodule || is_listed
}

/// Python and pytest look these names up in every module.
pub fn is_hook(name: &str) -> bool {
    let hooks = ["collect_ignore", "pytest", "setUp", "setup", "tearDown", "teardown"];
    hooks.iter().any(|hook| name.starts_with(hook))
        || ["__dir__", "__getattr__", "__path__", "__test__", "load_tests"].contains(&name)
}

pub fn has_effect(statement: &Stmt, globals: &Globals) -> bool {
    let mut search = Search { globals, found: false };
    search.visit_stmt(statement);
    search.found
}

/// Whether it changes something that the file imported, and so for those who never import the file.
pub fn patches(statement: &Stmt, globals: &Globals) -> bool {
    any_over_body(slice::from_ref(statement), |expression: &Expr| {
        let changed = match expression {
            Expr::Attribute(ast::ExprAttribute { ctx, value, .. })
            | Expr::Subscript(ast::ExprSubscript { ctx, value, .. })
                if !ctx.is_load() =>
            {
                Some(&**value)
            }
            Expr::Call(call) => match &*call.func {
                Expr::Attribute(it) if CHANGING_METHODS.contains(&it.attr.as_str()) => {
                    Some(&*it.value)
                }
                Expr::Name(it) if it.id == "setattr" => call.arguments.args.first(),
                _ => None,
            },
            _ => None,
        };
        let path = changed.and_then(|it| globals.resolve_callee(it));
        path.is_some_and(|path| {
            globals.imported.values().any(|origin| is_beneath(&path, &[origin]))
        })
    })
}

/// Whether something other than the class's own users can see all of it, or its subclasses.
pub fn is_open_class(class: &ast::StmtClassDef, globals: &Globals) -> bool {
    let is_known = |it: &ast::Keyword| {
        it.value.is_literal_expr()
            || globals.resolve_callee(&it.value).is_some_and(|it| is_standard(&it))
    };
    let watches =
        |it: &Stmt| it.as_function_def_stmt().is_some_and(|it| &it.name == "__init_subclass__");
    let is_metaclass = |base: &Expr| {
        globals.resolve_callee(base).is_some_and(|it| it == "builtins.type" || it.ends_with("Meta"))
    };
    !class.keywords().iter().all(is_known)
        || !class.decorator_list.iter().all(|it| is_pure_callee(&it.expression, globals))
        || class
            .bases()
            .iter()
            .any(|base| is_metaclass(base) || base.is_call_expr() && !is_pure_callee(base, globals))
        || class.body.iter().any(watches)
}

/// A base from elsewhere may register its subclasses.
pub fn has_unknown_base(class: &ast::StmtClassDef, globals: &Globals, plain: &[String]) -> bool {
    let is_known = |path: String| match path.strip_prefix('.') {
        Some(own) => plain.iter().any(|name| name == own),
        None => is_standard(&path),
    };
    !class.bases().iter().all(|base| globals.resolve_callee(base).is_some_and(is_known))
}

struct Search<'run> {
    globals: &'run Globals,
    found: bool,
}

impl Visitor<'_> for Search<'_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        self.found |= match statement {
            Stmt::ClassDef(class) => {
                is_open_class(class, self.globals) || has_unknown_base(class, self.globals, &[])
            }
            // Another name for a fixture is a fixture.
            Stmt::Assign(it) => dotted(&it.value).is_some_and(|path| {
                let is_function =
                    !path.rsplit('.').next().unwrap_or_default().contains(char::is_uppercase);
                is_function && !is_standard(&self.globals.resolve(&path))
            }),
            // `+=` may change an object that has other names.
            Stmt::AugAssign(_) | Stmt::With(_) => true,
            // Nobody computes a value only to drop it.
            Stmt::Expr(it) => !it.value.is_literal_expr(),
            _ => aliases(statement).iter().any(is_loud),
        };
        visitor::walk_stmt(self, statement);
    }

    fn visit_decorator(&mut self, decorator: &ast::Decorator) {
        self.found |= !is_pure_callee(&decorator.expression, self.globals);
        visitor::walk_decorator(self, decorator);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        self.found |= match expression {
            Expr::Call(call) => !is_pure_callee(&call.func, self.globals),
            Expr::Attribute(ast::ExprAttribute { ctx, .. })
            | Expr::Subscript(ast::ExprSubscript { ctx, .. }) => !ctx.is_load(),
            _ => false,
        };
        visitor::walk_expr(self, expression);
    }
}
