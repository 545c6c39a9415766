//! The top-level names that a stretch of code can reach.

use std::collections::BTreeSet;

use pawmark_core::code::{Mention, join};
use ruff_python_ast::helpers::is_docstring_stmt;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};

use crate::imports::{self, Globals, dotted, split_first};
use crate::locals::Locals;

/// These lead to any module's names.
const REACH_EVERYTHING: [&str; 5] =
    ["__globals__", "__subclasses__", "f_globals", "get_objects", "getmodule"];
const SEE_POSITIONS: [&str; 3] = ["co_firstlineno", "f_lineno", "tb_lineno"];
const SEE_LOCALS: [&str; 4] = ["co_nlocals", "co_varnames", "f_locals", "getargvalues"];
/// The usual names of a variable that holds some class.
const ANY_CLASS: [&str; 7] = ["__class__", "base", "class_", "cls", "klass", "kls", "owner"];
const SEE_BYTECODE: [&str; 5] = ["co_code", "co_consts", "co_lines", "co_names", "co_stacksize"];
/// These work on the bytecode or the line numbers of their caller's functions.
#[rustfmt::skip]
const READ_BYTECODE: &[&str] = &[
    "bytecode", "dis", "executing", "icecream", "inline_snapshot", "keras", "numba", "ply", "pony", "sly",
    "tensorflow", "varname",
];

/// What a file's code may notice about itself.
#[derive(Default)]
pub struct Traits {
    pub sees_positions: bool,
    /// Of any of its functions.
    pub sees_locals: bool,
    pub sees_probes: Option<&'static str>,
}

pub struct Mentions<'run> {
    globals: &'run Globals,
    /// Of the function and those around it, the innermost first. Empty at the top level.
    scopes: Vec<&'run Locals>,
    traits: &'run mut Traits,
    comprehended: Vec<String>,
    in_annotation: bool,
    pub found: BTreeSet<Mention>,
    pub calls: BTreeSet<String>,
    pub lists_locals: bool,
}

impl<'run> Mentions<'run> {
    pub fn new(
        globals: &'run Globals,
        scopes: Vec<&'run Locals>,
        traits: &'run mut Traits,
    ) -> Self {
        let (comprehended, found, calls) = Default::default();
        Self {
            globals,
            scopes,
            traits,
            comprehended,
            in_annotation: false,
            found,
            calls,
            lists_locals: false,
        }
    }

    fn mention(&mut self, path: &str) {
        let (first, rest) = split_first(path);
        if self.comprehended.iter().any(|name| name == first) {
            return;
        }
        for scope in &self.scopes {
            for alias in scope.imports.iter().filter(|alias| alias.name == first) {
                let (module, path) = (alias.module.clone(), join(&alias.path, rest));
                let is_table = join(&module, &path).starts_with("sys.modules");
                self.found.insert(Mention::Import { module, path });
                self.found.extend(is_table.then_some(Mention::Everything));
            }
            if scope.globals.contains(first) {
                break;
            } else if scope.binds(first) {
                return;
            }
        }
        if ["eval", "exec", "globals"].contains(&first) {
            self.found.insert(Mention::Global(String::new()));
        } else if self.globals.resolve(path).starts_with("sys.modules") {
            self.found.insert(Mention::Everything);
        }
        // Only a module has units beneath it.
        let goes_on = self.globals.has_stars
            || self.globals.imported.contains_key(first)
            || rest.contains("__dict__");
        self.found.insert(Mention::Global(if goes_on { path } else { first }.into()));
    }

    fn attribute(&mut self, name: &str) {
        self.found.extend(REACH_EVERYTHING.contains(&name).then_some(Mention::Everything));
        self.traits.sees_locals |= SEE_LOCALS.contains(&name);
        self.traits.sees_positions |= SEE_POSITIONS.contains(&name);
        if let Some(word) = SEE_BYTECODE.into_iter().find(|word| *word == name) {
            self.traits.sees_probes = Some(word);
        }
    }

    /// Libraries look names up by text, as in `"shop.tax:rate"` and in forward references.
    fn text(&mut self, text: &str) {
        let is_part = |it: char| it.is_alphanumeric() || it == '_' || it == '.';
        if self.in_annotation {
            let paths = text.split(|it| !is_part(it));
            return paths.for_each(|path| self.mention_if_global(path));
        }
        if !text.chars().all(|it| is_part(it) || it == ':') {
            return;
        }
        if self.scopes.is_empty() {
            self.mention_if_global(text);
        }
        if let Some((module, path)) = text.split_once(['.', ':'])
            && !module.is_empty()
            && !path.is_empty()
        {
            self.found
                .insert(Mention::Import { module: module.into(), path: path.replace(':', ".") });
        }
    }

    fn mention_if_global(&mut self, path: &str) {
        if self.globals.counts.contains_key(split_first(path).0) {
            self.mention(path);
        }
    }

    fn call(&mut self, call: &ast::ExprCall) {
        let name = match &*call.func {
            Expr::Name(name) => name.id.as_str(),
            Expr::Attribute(attribute) => attribute.attr.as_str(),
            _ => return,
        };
        self.calls.insert(name.into());
        match (name, call.arguments.args.first()) {
            ("dir" | "locals" | "vars", None) if self.scopes.is_empty() => self.mention("globals"),
            ("dir" | "locals" | "vars", None) => self.lists_locals |= call.func.is_name_expr(),
            ("vars", Some(subject)) => {
                dotted(subject).into_iter().for_each(|path| self.mention(&join(&path, "__dict__")));
                self.members_of(subject);
            }
            _ => {}
        }
    }

    fn members_of(&mut self, subject: &Expr) {
        let is_class = match subject {
            Expr::Name(name) => ANY_CLASS.contains(&name.id.as_str()),
            Expr::Attribute(attribute) => ANY_CLASS.contains(&attribute.attr.as_str()),
            Expr::Call(call) => dotted(&call.func).is_some_and(|callee| callee == "type"),
            _ => false,
        };
        self.found.extend(is_class.then_some(Mention::EveryList));
    }

    fn comprehension(&mut self, whole: &Expr, clauses: &[ast::Comprehension]) {
        let depth = self.comprehended.len();
        self.visit_expr(&clauses[0].iter);
        self.comprehended.extend(clauses.iter().flat_map(|it| Locals::of_target(&it.target)));
        visitor::walk_expr(self, whole);
        self.comprehended.truncate(depth);
    }

    fn is_own_module(&self, subscript: &ast::ExprSubscript) -> bool {
        dotted(&subscript.slice).is_some_and(|key| key == "__name__")
            && dotted(&subscript.value).is_some_and(|it| self.globals.resolve(&it) == "sys.modules")
    }
}

impl Visitor<'_> for Mentions<'_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        for alias in imports::aliases(statement) {
            if let Some(library) =
                READ_BYTECODE.iter().find(|it| alias.loads.split('.').any(|part| part == **it))
            {
                self.traits.sees_probes = Some(library);
            }
            let path = if statement.is_import_stmt() { String::new() } else { alias.path };
            self.found.insert(Mention::Load { module: alias.loads, path });
        }
        if !is_docstring_stmt(statement) {
            visitor::walk_stmt(self, statement);
        }
    }

    fn visit_annotation(&mut self, annotation: &Expr) {
        let outer = std::mem::replace(&mut self.in_annotation, true);
        self.visit_expr(annotation);
        self.in_annotation = outer;
    }

    fn visit_expr(&mut self, expression: &Expr) {
        if let Some(it) = expression.as_attribute_expr().filter(|it| &it.attr == "__dict__") {
            self.members_of(&it.value);
        }
        match expression {
            Expr::Name(name) if name.ctx.is_store() && self.scopes.is_empty() => return,
            Expr::Name(_) | Expr::Attribute(_) if let Some(path) = dotted(expression) => {
                path.split('.').for_each(|name| self.attribute(name));
                let lists = |(class, _): (&str, _)| ANY_CLASS.iter().any(|it| class.ends_with(it));
                self.found.extend(
                    path.split_once(".__dict__.").is_some_and(lists).then_some(Mention::EveryList),
                );
                return self.mention(&path);
            }
            Expr::Attribute(attribute) => self.attribute(&attribute.attr),
            Expr::Subscript(subscript) if self.is_own_module(subscript) => {
                return self.mention("globals");
            }
            // As in `Optional["Item"]`.
            Expr::Subscript(subscript) if self.scopes.is_empty() => {
                self.visit_expr(&subscript.value);
                return self.visit_annotation(&subscript.slice);
            }
            Expr::StringLiteral(literal) => return self.text(literal.value.to_str()),
            Expr::Call(call) => self.call(call),
            Expr::ListComp(ast::ExprListComp { generators, .. })
            | Expr::SetComp(ast::ExprSetComp { generators, .. })
            | Expr::DictComp(ast::ExprDictComp { generators, .. })
            | Expr::Generator(ast::ExprGenerator { generators, .. }) => {
                return self.comprehension(expression, generators);
            }
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}
