//! The names that a stretch of code binds. One that is overlooked passes for a global, which is safe.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Parameters, Pattern, Stmt};
use rustc_hash::FxHashSet;

use crate::imports::{self, Alias};

#[derive(Default)]
pub struct Locals {
    /// In order, and once for each time that it is bound.
    pub bound: Vec<String>,
    pub imports: Vec<Alias>,
    pub globals: FxHashSet<String>,
    nonlocals: FxHashSet<String>,
    pub yields: bool,
    /// It returns or stores a generator expression.
    pub defers: bool,
}

impl Locals {
    pub fn of(parameters: &Parameters, body: &[Stmt]) -> Self {
        let mut locals = Self::of_statements(body);
        locals.bound.extend(parameters.iter().map(|parameter| parameter.name().to_string()));
        let Self { bound, globals, nonlocals, .. } = &mut locals;
        bound.retain(|name| !globals.contains(name) && !nonlocals.contains(name));
        locals
    }

    pub fn of_statements(body: &[Stmt]) -> Self {
        let mut locals = Self::default();
        locals.visit_body(body);
        locals
    }

    pub fn of_target(target: &Expr) -> Vec<String> {
        let mut locals = Self::default();
        locals.visit_expr(target);
        locals.bound
    }

    pub fn binds(&self, name: &str) -> bool {
        self.bound.iter().any(|bound| bound == name)
    }
}

impl Visitor<'_> for Locals {
    fn visit_stmt(&mut self, statement: &Stmt) {
        let names =
            |names: &[ast::Identifier]| names.iter().map(|it| it.to_string()).collect::<Vec<_>>();
        match statement {
            Stmt::FunctionDef(function) => self.bound.push(function.name.to_string()),
            Stmt::ClassDef(class) => return self.bound.push(class.name.to_string()),
            Stmt::Return(ast::StmtReturn { value: Some(value), .. })
            | Stmt::Assign(ast::StmtAssign { value, .. })
            | Stmt::Expr(ast::StmtExpr { value, .. }) => self.defers |= value.is_generator_expr(),
            Stmt::Global(global) => self.globals.extend(names(&global.names)),
            Stmt::Nonlocal(nonlocal) => self.nonlocals.extend(names(&nonlocal.names)),
            _ => {}
        }
        for alias in imports::aliases(statement) {
            self.bound.push(alias.name.clone());
            self.imports.push(alias);
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Name(name) if !name.ctx.is_load() => self.bound.push(name.id.to_string()),
            Expr::Yield(_) | Expr::YieldFrom(_) => self.yields = true,
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }

    fn visit_comprehension(&mut self, comprehension: &ast::Comprehension) {
        self.visit_expr(&comprehension.iter);
        comprehension.ifs.iter().for_each(|condition| self.visit_expr(condition));
    }

    fn visit_except_handler(&mut self, handler: &ast::ExceptHandler) {
        let ast::ExceptHandler::ExceptHandler(clause) = handler;
        self.bound.extend(clause.name.iter().map(|name| name.to_string()));
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &Pattern) {
        let name = match pattern {
            Pattern::MatchAs(pattern) => &pattern.name,
            Pattern::MatchStar(pattern) => &pattern.name,
            Pattern::MatchMapping(pattern) => &pattern.rest,
            _ => &None,
        };
        self.bound.extend(name.iter().map(|name| name.to_string()));
        visitor::walk_pattern(self, pattern);
    }
}
