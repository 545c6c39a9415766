//! Functions that change a global for a while, as `register` does until `unregister` is called.
//!
//! A test that fails in between leaves the change to later tests, which the edit never reached.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Stmt};
use rustc_hash::FxHashSet;

use crate::definitions::{Definition, nesting};
use crate::imports::{dotted, split_first};
use crate::places::callee_name;

const ADDING: [&str; 7] = ["add", "append", "extend", "insert", "push", "register", "update"];
const REMOVING: [&str; 6] = ["clear", "discard", "pop", "popitem", "remove", "unregister"];

/// One for each definition.
pub fn find(definitions: &[Definition]) -> Vec<bool> {
    let mut removals = Removals::default();
    definitions.iter().for_each(|definition| removals.visit_body(&definition.body));
    let spoils = |(position, definition): (usize, &Definition)| {
        let is_global = |path: &str| {
            let name = split_first(path).0;
            let mut scopes = nesting(definitions, position).map(|(_, it)| &it.locals);
            let owner = scopes.find(|locals| locals.binds(name));
            owner.is_none_or(|locals| locals.imports.iter().any(|alias| alias.name == name))
        };
        // What these change is put back whether or not the test passes.
        let name = definition.name.to_lowercase();
        let is_fixture =
            definition.locals.yields || name.starts_with("setup") || name.starts_with("teardown");
        let is_guard = |it: &Stmt| it.as_try_stmt().is_some_and(|it| !it.finalbody.is_empty());
        let unguarded = definition.body.rsplit(is_guard).next().unwrap_or_default();
        !is_fixture && changes(unguarded, &removals.0).iter().any(|path| is_global(path))
    };
    definitions.iter().enumerate().map(spoils).collect()
}

/// What is replaced, or added to and elsewhere taken from. A cache is filled under a condition.
fn changes(body: &[Stmt], removed: &FxHashSet<String>) -> Vec<String> {
    let target = |target: &Expr| match target {
        Expr::Subscript(entry) if entry.slice.is_string_literal_expr() => dotted(&entry.value),
        Expr::Subscript(entry) => dotted(&entry.value).filter(|path| removed.contains(path)),
        _ => dotted(target),
    };
    let in_statement = |statement: &Stmt| match statement {
        Stmt::Assign(it) => it.targets.iter().filter_map(target).collect(),
        Stmt::For(it) => changes(&it.body, removed),
        Stmt::With(it) => changes(&it.body, removed),
        Stmt::Expr(it) => {
            Vec::from_iter(it.value.as_call_expr().and_then(|call| match callee_name(call) {
                "setattr" if call.func.is_name_expr() => dotted(call.arguments.args.first()?),
                "chdir" => receiver(&call.func),
                name if ADDING.contains(&name) => {
                    receiver(&call.func).filter(|it| removed.contains(it))
                }
                _ => None,
            }))
        }
        _ => Vec::new(),
    };
    body.iter().flat_map(in_statement).collect()
}

fn receiver(method: &Expr) -> Option<String> {
    dotted(&method.as_attribute_expr()?.value)
}

#[derive(Default)]
struct Removals(FxHashSet<String>);

impl Visitor<'_> for Removals {
    fn visit_expr(&mut self, expression: &Expr) {
        self.0.extend(match expression {
            Expr::Call(call) if REMOVING.contains(&callee_name(call)) => receiver(&call.func),
            Expr::Subscript(entry) if entry.ctx.is_del() => dotted(&entry.value),
            _ => None,
        });
        visitor::walk_expr(self, expression);
    }
}
