//! Where a function stores values, and under which conditions.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, BoolOp, ExceptHandler, Expr, Pattern, Stmt};

use crate::conditions::{self, Clue};
use crate::imports;
use crate::places::{Place, Places, Root, callee_name, key_of};

#[rustfmt::skip]
const MUTATORS: &[&str] = &[
    "__setitem__", "add", "append", "appendleft", "extend", "insert", "push", "put", "set",
    "setdefault", "store", "update",
];
#[rustfmt::skip]
const LOGGERS: &[&str] =
    &["critical", "debug", "error", "exception", "info", "log", "print", "warn", "warning", "write"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// It replaces the object at the place with a literal.
    Constant,
    Replace,
    /// It goes into the object at the place, under a key.
    Entry,
    /// It goes into that object in some other way.
    Inside,
    /// The object is handed to a call whose result is dropped.
    Handed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    pub place: Place,
    pub manner: Manner,
    pub clues: Vec<Clue>,
}

#[derive(Default)]
pub struct Uses {
    pub stores: Vec<Store>,
    /// The names that it calls on its receiver or on nothing.
    pub calls: Vec<(String, Vec<Clue>)>,
    /// The attributes that it sets to an object from elsewhere.
    pub borrowed: Vec<String>,
    /// For a function of one `return`: what holds when it says no.
    pub denial: Vec<Clue>,
}

struct Finder<'run> {
    places: Places<'run>,
    /// What holds at the statement that is being visited.
    clues: Vec<Clue>,
    /// What holds from an early return onward.
    lasting: Vec<Clue>,
    uses: Uses,
}

pub fn uses(places: Places) -> Uses {
    let body = &places.function().body;
    let mut uses = Uses::default();
    if let [Stmt::Return(ast::StmtReturn { value: Some(answer), .. })] = &body[..] {
        uses.denial = conditions::clues(answer, false, &places);
    }
    let mut finder = Finder { places, clues: Vec::new(), lasting: Vec::new(), uses };
    finder.visit_body(body);
    finder.uses
}

impl Finder<'_> {
    fn known(&self) -> Vec<Clue> {
        [&self.lasting[..], &self.clues].concat()
    }

    fn store(&mut self, places: Vec<Place>, manner: Manner) {
        for place in places {
            let mut clues = self.known();
            clues.retain(|clue| clue.bears_on(&place));
            self.uses.stores.push(Store { place, manner, clues });
        }
    }

    fn store_name(&mut self, name: &str, manner: Manner) {
        if !self.places.function().locals.binds(name) {
            let place = self.places.root(name).map(|root| Place { root, attribute: None });
            self.store(Vec::from_iter(place), manner);
        }
    }

    fn assign(&mut self, target: &Expr, value: &Expr) {
        let replacing = if value.is_literal_expr() { Manner::Constant } else { Manner::Replace };
        match target {
            Expr::Name(name) => {
                self.store_name(&name.id, replacing);
                self.places.alias(&name.id, value);
            }
            Expr::Attribute(attribute) => {
                if !value.is_call_expr() && !self.places.of(value).is_empty() {
                    self.uses.borrowed.push(attribute.attr.to_string());
                }
                let is_inside =
                    self.places.of(&attribute.value).iter().any(|it| it.attribute.is_some());
                self.store(
                    self.places.of(target),
                    if is_inside { Manner::Inside } else { replacing },
                );
            }
            Expr::Subscript(_) => self.store(self.places.of(target), Manner::Entry),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                elts.iter().for_each(|part| self.assign(part, value));
            }
            _ => {}
        }
    }

    fn call(&mut self, call: &ast::ExprCall) {
        let name = callee_name(call);
        let receiver = call.func.as_attribute_expr().map(|method| self.places.of(&method.value));
        match (name, &call.arguments.args[..], receiver.clone()) {
            ("setattr" | "__setattr__", [owner, key, _], _) => {
                self.store(self.places.at(owner, key_of(key)), Manner::Replace);
            }
            ("__setitem__", [owner, _, _], _) => self.store(self.places.of(owner), Manner::Entry),
            ("setdefault", _, Some(places)) => {
                self.clues.extend(places.iter().cloned().map(Clue::Missing));
                self.store(places, Manner::Entry);
            }
            (_, _, Some(places)) if MUTATORS.contains(&name) => self.store(places, Manner::Inside),
            _ => {}
        }
        let is_own = |it: &Place| {
            it.attribute.is_none()
                && matches!(it.root, Root::Receiver | Root::Shared | Root::Global(_))
        };
        if receiver.is_none_or(|places| places.iter().any(is_own)) {
            self.uses.calls.push((name.into(), self.known()));
        }
    }

    fn hand_over(&mut self, value: &Expr) {
        let value = value.as_await_expr().map_or(value, |it| &it.value);
        if let Some(call) = value.as_call_expr().filter(|it| !LOGGERS.contains(&callee_name(it))) {
            let receiver = call.func.as_attribute_expr().map(|method| &*method.value);
            for part in receiver.into_iter().chain(&*call.arguments.args) {
                self.store(self.places.of(part), Manner::Handed);
            }
        }
    }

    fn learn(&mut self, condition: &Expr, result: bool) {
        self.clues.extend(conditions::clues(condition, result, &self.places));
    }

    fn visit_if(&mut self, statement: &ast::StmtIf) {
        let clauses = statement.elif_else_clauses.iter().map(|it| (it.test.as_ref(), &it.body));
        for (test, body) in [(Some(&*statement.test), &statement.body)].into_iter().chain(clauses) {
            test.into_iter().for_each(|test| self.visit_expr(test));
            let depth = self.clues.len();
            test.into_iter().for_each(|test| self.learn(test, true));
            self.visit_body(body);
            self.clues.truncate(depth);
            test.into_iter().for_each(|test| self.learn(test, false));
            if leaves(body) {
                self.lasting.extend_from_slice(&self.clues[depth..]);
            }
        }
    }

    /// A look-up whose failure is caught is a condition too.
    fn attempt(&mut self, body: &[Stmt], leaves: bool) {
        self.visit_body(body);
        let depth = self.clues.len();
        for statement in body {
            let value = match statement {
                Stmt::Return(it) => it.value.as_deref(),
                Stmt::Assign(it) => Some(&*it.value),
                Stmt::Expr(it) => Some(&*it.value),
                _ => None,
            };
            self.clues.extend(
                value.into_iter().flat_map(|it| conditions::after_failure(it, &self.places)),
            );
        }
        if leaves {
            self.lasting.extend_from_slice(&self.clues[depth..]);
        }
    }

    fn visit_compound(&mut self, statement: &Stmt) {
        let suppresses = |it: &ast::WithItem| {
            it.context_expr.as_call_expr().is_some_and(|it| callee_name(it) == "suppress")
        };
        match statement {
            Stmt::If(it) => return self.visit_if(it),
            Stmt::Try(it) if !it.handlers.is_empty() => {
                let depth = self.clues.len();
                self.attempt(&it.body, leaves(&it.body) || leaves(&it.orelse));
                for ExceptHandler::ExceptHandler(handler) in &it.handlers {
                    self.visit_body(&handler.body);
                }
                self.clues.truncate(depth);
                return it.orelse.iter().chain(&it.finalbody).for_each(|it| self.visit_stmt(it));
            }
            Stmt::With(it) if it.items.iter().any(suppresses) => {
                return self.attempt(&it.body, leaves(&it.body));
            }
            Stmt::While(it) => self.learn(&it.test, true),
            Stmt::Match(it) => {
                let may_lack = it.cases.iter().any(|case| matches_nothing(&case.pattern));
                self.learn(&it.subject, !may_lack);
            }
            // A search for an entry that was made before.
            Stmt::For(it)
                if it.body.iter().any(|it| it.as_if_stmt().is_some_and(|it| leaves(&it.body))) =>
            {
                self.lasting.extend(self.places.of(&it.iter).into_iter().map(Clue::Tested));
            }
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }
}

impl Visitor<'_> for Finder<'_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        let depth = self.clues.len();
        self.visit_compound(statement);
        match statement {
            Stmt::Assign(it) => it.targets.iter().for_each(|target| self.assign(target, &it.value)),
            Stmt::AnnAssign(it) => it.value.iter().for_each(|value| self.assign(&it.target, value)),
            Stmt::AugAssign(it) => self.assign(&it.target, &it.value),
            Stmt::Expr(it) => self.hand_over(&it.value),
            Stmt::FunctionDef(ast::StmtFunctionDef { name, .. })
            | Stmt::ClassDef(ast::StmtClassDef { name, .. }) => {
                self.store_name(name, Manner::Replace)
            }
            _ => imports::aliases(statement)
                .iter()
                .for_each(|it| self.store_name(&it.name, Manner::Replace)),
        }
        self.clues.truncate(depth);
    }

    /// What a condition within an expression shows is taken to hold for the rest of the statement.
    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Named(it) => self.assign(&it.target, &it.value),
            Expr::Call(call) => self.call(call),
            Expr::If(it) => {
                [true, false].into_iter().for_each(|result| self.learn(&it.test, result))
            }
            Expr::BoolOp(it) => self.learn(&it.values[0], it.op == BoolOp::And),
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}

fn leaves(body: &[Stmt]) -> bool {
    matches!(body.last(), Some(Stmt::Return(_) | Stmt::Continue(_) | Stmt::Break(_)))
}

/// Whether a case can tell a missing value from a present one, as `None` and `Entry()` do.
fn matches_nothing(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::MatchOr(it) => it.patterns.iter().any(matches_nothing),
        Pattern::MatchAs(_) | Pattern::MatchValue(_) => false,
        _ => true,
    }
}
