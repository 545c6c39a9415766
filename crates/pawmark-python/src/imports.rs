//! What a file's top-level names stand for.

use pawmark_core::code::join;
use ruff_python_ast::{Expr, Stmt};
use rustc_hash::FxHashMap;

use crate::locals::Locals;

/// The version whose standard library is assumed. Modules that came or went since are few.
const STANDARD_MINOR: u8 = 11;

/// A name that an import binds. It is `*` for all of a module's names.
#[derive(Clone, Debug, Hash)]
pub struct Alias {
    pub name: String,
    /// Where the name's value is found, as in `Mention::Import`.
    pub module: String,
    pub path: String,
    /// The module that the statement loads.
    pub loads: String,
}

pub fn aliases(statement: &Stmt) -> Vec<Alias> {
    match statement {
        Stmt::Import(import) => Vec::from_iter(import.names.iter().map(|alias| {
            let (top, rest) = alias.name.split_once('.').unwrap_or((&alias.name, ""));
            let (name, path) = alias.asname.as_ref().map_or((top, ""), |name| (name, rest));
            let loads = alias.name.to_string();
            Alias { name: name.into(), module: top.into(), path: path.into(), loads }
        })),
        Stmt::ImportFrom(import) => Vec::from_iter(import.names.iter().map(|alias| {
            let module = ".".repeat(import.level as usize) + import.module.as_deref().unwrap_or("");
            let name = alias.asname.as_ref().unwrap_or(&alias.name).to_string();
            Alias { name, path: alias.name.to_string(), loads: module.clone(), module }
        })),
        _ => Vec::new(),
    }
}

pub fn is_standard(path: &str) -> bool {
    let top = path.split('.').next().unwrap_or_default();
    top == "typing_extensions"
        || ruff_python_stdlib::sys::is_known_standard_library(STANDARD_MINOR, top)
}

/// The names of `a.b.c`, if the expression is nothing more.
pub fn dotted(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Name(name) => Some(name.id.to_string()),
        Expr::Attribute(attribute) => Some(join(&dotted(&attribute.value)?, &attribute.attr)),
        _ => None,
    }
}

pub fn split_first(path: &str) -> (&str, &str) {
    path.split_once('.').unwrap_or((path, ""))
}

#[derive(Default)]
pub struct Globals {
    /// How often each name is bound.
    pub counts: FxHashMap<String, u32>,
    /// The full path of each imported name.
    pub imported: FxHashMap<String, String>,
    pub has_stars: bool,
}

impl Globals {
    pub fn of(statements: &[Stmt]) -> Self {
        let (Locals { bound, imports, .. }, mut globals) =
            (Locals::of_statements(statements), Self::default());
        for name in bound {
            *globals.counts.entry(name).or_default() += 1;
        }
        for Alias { name, module, path, .. } in imports {
            globals.has_stars |= name == "*";
            let path = join(&module, &path);
            // Of a name that is imported in two ways, assume the less known.
            let known = globals.imported.entry(name).or_insert_with(|| path.clone());
            if !is_standard(&path) {
                *known = path;
            }
        }
        globals
    }

    /// A path from the top of its module, such as `builtins.len`. One of this file starts with a dot.
    pub fn resolve(&self, path: &str) -> String {
        let (first, rest) = split_first(path);
        match self.imported.get(first) {
            Some(origin) => join(origin, rest),
            None if self.counts.contains_key(first) => format!(".{path}"),
            None if ruff_python_stdlib::builtins::is_python_builtin(
                first,
                STANDARD_MINOR,
                false,
            ) =>
            {
                join("builtins", path)
            }
            None => format!(".{path}"),
        }
    }

    /// What a decorator or a callee is, through any calls and subscripts.
    pub fn resolve_callee(&self, expression: &Expr) -> Option<String> {
        match expression {
            Expr::Call(call) => self.resolve_callee(&call.func),
            Expr::Subscript(subscript) => self.resolve_callee(&subscript.value),
            _ => dotted(expression).map(|path| self.resolve(&path)),
        }
    }
}
