//! Where a function stores values, and which of those places it looks at first.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, CmpOp, Expr, Stmt, UnaryOp};
use rustc_hash::FxHashMap;

use crate::definitions::{Definition, nesting};
use crate::imports::{Globals, dotted, is_standard};

#[rustfmt::skip]
const MUTATORS: &[&str] = &[
    "__setattr__", "__setitem__", "add", "append", "appendleft", "extend", "insert", "push", "put",
    "set", "setdefault", "store", "update",
];
const GETTERS: [&str; 3] = ["__getitem__", "get", "setdefault"];
#[rustfmt::skip]
const LOGGERS: &[&str] =
    &["critical", "debug", "error", "exception", "info", "log", "print", "warn", "warning", "write"];

/// Stands for any attribute.
pub const ANY: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Root {
    /// A name of this file, or `ANY`.
    Global(String),
    /// A name from another file, or the result of a call that may hand out a shared object.
    Foreign(String),
    /// The class of a method, or a mutable default.
    Shared,
    /// The first parameter of a method.
    Receiver,
    Parameter(String),
    /// A variable of the enclosing function at this position.
    Closure(usize, String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub root: Root,
    pub attribute: Option<String>,
}

impl Place {
    fn at(mut self, attribute: &str) -> Self {
        match attribute {
            "__class__" if self.attribute.is_none() => self.root = Root::Shared,
            "__dict__" => _ = self.attribute.get_or_insert(ANY.into()),
            _ => _ = self.attribute.get_or_insert(attribute.into()),
        }
        self
    }

    /// Whether looking at this place can show a store into the other.
    pub fn shows(&self, stored: &Place) -> bool {
        let is_any = |place: &Place| place.attribute.as_deref() == Some(ANY);
        let any_global = Root::Global(ANY.into());
        let is_class =
            |one: &Place, other: &Place| one.root == Root::Shared && other.root == Root::Receiver;
        let is_same = self.root == stored.root || is_class(self, stored) || is_class(stored, self);
        stored.root == any_global
            || self.root == any_global
            || is_same
                && (self.attribute == stored.attribute
                    || stored.attribute.is_none()
                    || is_any(self)
                    || is_any(stored))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    pub place: Place,
    /// It goes into the object at the place, and does not replace that object.
    pub is_inside: bool,
    pub is_constant: bool,
}

#[derive(Default)]
pub struct Uses {
    pub stores: Vec<Store>,
    /// The places that its conditions look at.
    pub tested: Vec<Place>,
    /// Those of them that it may find empty.
    pub missed: Vec<Place>,
    /// The places that it hands to a call whose result it drops.
    pub handed: Vec<Place>,
    /// The names that it calls on its receiver or on nothing.
    pub callees: Vec<String>,
    /// Those of them that it asks, with no argument, whether something is missing.
    pub asked: Vec<String>,
    /// The attributes of its receiver that it sets to a parameter, or to a global.
    pub borrowed: Vec<String>,
}

struct Finder<'run> {
    definitions: &'run [Definition],
    position: usize,
    globals: &'run Globals,
    aliases: FxHashMap<String, Vec<Place>>,
    /// Set within a condition, and true if that asks whether something is missing.
    condition: Option<bool>,
    uses: Uses,
}

pub fn uses(definitions: &[Definition], position: usize, globals: &Globals) -> Uses {
    let (aliases, uses) = Default::default();
    let mut finder = Finder { definitions, position, globals, aliases, condition: None, uses };
    finder.visit_body(&definitions[position].body);
    finder.uses
}

/// The places that a function of one statement looks at for its result.
pub fn returned(definitions: &[Definition], position: usize, globals: &Globals) -> Vec<Place> {
    let (aliases, uses) = Default::default();
    let mut finder = Finder { definitions, position, globals, aliases, condition: None, uses };
    finder.attempt(&definitions[position].body);
    finder.uses.tested
}

pub fn is_cache_word(name: &str) -> bool {
    let name = name.to_lowercase();
    ["cache", "lazy", "memoi", "reify", "singleton"].iter().any(|word| name.contains(word))
        || name.split(['_', '.']).any(|word| ["lru", "memo", "once"].contains(&word))
}

impl Finder<'_> {
    fn root(&self, name: &str) -> Option<Root> {
        let function = &self.definitions[self.position];
        if let Some(parameter) = function.parameters.find(name) {
            let is_static = |it: &Expr| dotted(it).is_some_and(|it| it == "staticmethod");
            let is_first = function.is_method
                && function.first_parameter() == Some(name)
                && !function.decorators.iter().any(is_static);
            let is_mutable = |it: &Expr| {
                it.is_dict_expr() || it.is_list_expr() || it.is_set_expr() || it.is_call_expr()
            };
            return Some(match parameter.default() {
                Some(default) if is_mutable(default) => Root::Shared,
                _ if is_first && name == "cls" => Root::Shared,
                _ if is_first => Root::Receiver,
                _ => Root::Parameter(name.into()),
            });
        }
        let foreign = |origin: &str| (!is_standard(origin)).then(|| Root::Foreign(name.into()));
        for (at, definition) in nesting(self.definitions, self.position) {
            if let Some(alias) = definition.locals.imports.iter().find(|alias| alias.name == name) {
                return foreign(&alias.module);
            } else if definition.locals.globals.contains(name) {
                return Some(Root::Global(name.into()));
            } else if definition.locals.binds(name) {
                return (at != self.position).then(|| Root::Closure(at, name.into()));
            }
        }
        let is_own =
            self.globals.counts.contains_key(name) && !self.globals.imported.contains_key(name);
        if is_own { Some(Root::Global(name.into())) } else { foreign(&self.globals.resolve(name)) }
    }

    /// The places that an expression's value may lie in.
    fn places(&self, expression: &Expr) -> Vec<Place> {
        let whole = |root| Place { root, attribute: None };
        match expression {
            Expr::Name(name) => {
                let aliased = self.aliases.get(name.id.as_str()).into_iter().flatten().cloned();
                aliased.chain(self.root(&name.id).map(whole)).collect()
            }
            Expr::Attribute(it) => self.places_at(&it.value, &it.attr),
            Expr::Subscript(it) => self.places(&it.value),
            Expr::Named(it) => self.places(&it.value),
            Expr::Await(it) => self.places(&it.value),
            Expr::BoolOp(it) => it.values.iter().flat_map(|value| self.places(value)).collect(),
            Expr::If(it) => [self.places(&it.body), self.places(&it.orelse)].concat(),
            Expr::Call(call) => self.places_of_result(call),
            _ => Vec::new(),
        }
    }

    fn places_at(&self, owner: &Expr, attribute: &str) -> Vec<Place> {
        self.places(owner).into_iter().map(|place| place.at(attribute)).collect()
    }

    fn places_of_result(&self, call: &ast::ExprCall) -> Vec<Place> {
        let (name, arguments) = (callee_name(call), &call.arguments.args[..]);
        let whole = |root| vec![Place { root, attribute: None }];
        match (name, &*call.func, arguments) {
            ("getattr" | "hasattr", Expr::Name(_), [owner, key, ..]) => {
                self.places_at(owner, key_of(key))
            }
            ("vars", Expr::Name(_), [owner]) => self.places_at(owner, ANY),
            ("type", Expr::Name(_), [owner]) => self.places_at(owner, "__class__"),
            ("globals", Expr::Name(_), []) => whole(Root::Global(ANY.into())),
            ("super", Expr::Name(_), _) => whole(Root::Receiver),
            (_, Expr::Attribute(method), _) if GETTERS.contains(&name) => {
                self.places(&method.value)
            }
            // An accessor, as opposed to a constructor or a function of its arguments.
            _ if name.trim_start_matches('_').starts_with(char::is_uppercase) => Vec::new(),
            _ if name == "copy" || !(call.arguments.is_empty() || is_cache_word(name)) => {
                Vec::new()
            }
            (_, callee, _) => {
                let result = |place: Place| match place.root {
                    Root::Global(name) => Place { root: Root::Foreign(name), ..place },
                    _ => place,
                };
                self.places(callee).into_iter().map(result).collect()
            }
        }
    }

    fn store(&mut self, places: Vec<Place>, is_inside: bool, is_constant: bool) {
        let stores = places.into_iter().map(|place| Store { place, is_inside, is_constant });
        self.uses.stores.extend(stores);
    }

    fn assign(&mut self, target: &Expr, value: Option<&Expr>) {
        let is_constant = value.is_some_and(Expr::is_literal_expr);
        match target {
            Expr::Name(name) => {
                let locals = &self.definitions[self.position].locals;
                if !locals.binds(&name.id) {
                    let place = self.root(&name.id).map(|root| Place { root, attribute: None });
                    self.store(Vec::from_iter(place), false, is_constant);
                } else if let Some(value) = value {
                    let places = self.places(value);
                    let known = self.aliases.entry(name.id.to_string()).or_default();
                    places.into_iter().for_each(|it| {
                        if !known.contains(&it) {
                            known.push(it)
                        }
                    });
                }
            }
            Expr::Attribute(attribute) => {
                let is_inside =
                    self.places(&attribute.value).iter().any(|it| it.attribute.is_some());
                let places = self.places(target);
                if value
                    .is_some_and(|value| !value.is_call_expr() && !self.places(value).is_empty())
                {
                    self.uses.borrowed.push(attribute.attr.to_string());
                }
                self.store(places, is_inside, is_constant);
            }
            Expr::Subscript(_) => self.store(self.places(target), true, false),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                elts.iter().for_each(|part| self.assign(part, value));
            }
            _ => {}
        }
    }

    fn call(&mut self, call: &ast::ExprCall) {
        let (name, arguments) = (callee_name(call), &call.arguments.args[..]);
        match (&*call.func, arguments) {
            (_, [owner, key, _]) if name.trim_matches('_') == "setattr" => {
                self.store(self.places_at(owner, key_of(key)), false, false);
            }
            (_, [owner, _, _]) if name == "__setitem__" => {
                self.store(self.places(owner), true, false)
            }
            (Expr::Attribute(method), _) if MUTATORS.contains(&name) => {
                let places = self.places(&method.value);
                if name == "setdefault" {
                    self.note(places.clone(), true);
                }
                self.store(places, true, false);
            }
            _ => {}
        }
        let receiver = call.func.as_attribute_expr().map(|method| self.places(&method.value));
        if receiver.is_none_or(|it| {
            it.iter().any(|it| {
                it.attribute.is_none() && matches!(it.root, Root::Receiver | Root::Shared)
            })
        }) {
            self.uses.callees.push(name.into());
            if self.condition == Some(true) && call.arguments.is_empty() {
                self.uses.asked.push(name.into());
            }
        }
    }

    fn hand_over(&mut self, value: &Expr) {
        let value = value.as_await_expr().map_or(value, |it| &it.value);
        if let Some(call) = value.as_call_expr().filter(|it| !LOGGERS.contains(&callee_name(it))) {
            let receiver = call.func.as_attribute_expr().map(|method| &*method.value);
            for part in receiver.into_iter().chain(&*call.arguments.args) {
                self.uses.handed.extend(self.places(part));
            }
        }
    }

    fn note(&mut self, places: Vec<Place>, may_be_missing: bool) {
        self.uses.missed.extend(places.iter().filter(|_| may_be_missing).cloned());
        self.uses.tested.extend(places);
    }

    fn test(&mut self, condition: &Expr, leaves_early: bool) {
        let outer = self.condition.replace(leaves_early);
        self.visit_expr(condition);
        self.condition = outer;
    }

    fn visit_branches(&mut self, statement: &ast::StmtIf) {
        let has_way_out = statement.body.last().is_some_and(Stmt::is_return_stmt)
            || !statement.elif_else_clauses.is_empty();
        self.test(&statement.test, has_way_out);
        self.visit_body(&statement.body);
        for clause in &statement.elif_else_clauses {
            clause.test.iter().for_each(|test| self.test(test, false));
            self.visit_body(&clause.body);
        }
    }
}

impl Visitor<'_> for Finder<'_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Assign(it) => {
                it.targets.iter().for_each(|target| self.assign(target, Some(&it.value)))
            }
            Stmt::AnnAssign(it) if it.value.is_some() => {
                self.assign(&it.target, it.value.as_deref())
            }
            Stmt::AugAssign(it) if !it.value.is_number_literal_expr() => {
                self.assign(&it.target, None)
            }
            Stmt::Expr(it) => self.hand_over(&it.value),
            Stmt::For(it) => {
                // A search for an entry that was made before.
                self.note(self.places(&it.iter), false);
            }
            Stmt::While(it) => self.test(&it.test, false),
            Stmt::Match(it) => self.test(&it.subject, true),
            Stmt::If(it) => return self.visit_branches(it),
            Stmt::Try(ast::StmtTry { body, handlers, .. }) if !handlers.is_empty() => {
                self.attempt(body)
            }
            Stmt::With(it)
                if it.items.iter().any(|it| {
                    it.context_expr.as_call_expr().is_some_and(|it| callee_name(it) == "suppress")
                }) =>
            {
                self.attempt(&it.body);
            }
            Stmt::Import(_) | Stmt::ImportFrom(_) => {
                for alias in crate::imports::aliases(statement) {
                    if self.definitions[self.position].locals.globals.contains(&alias.name) {
                        let place = Place { root: Root::Global(alias.name), attribute: None };
                        self.store(vec![place], false, false);
                    }
                }
            }
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Named(it) => self.assign(&it.target, Some(&it.value)),
            Expr::Call(call) => self.call(call),
            Expr::If(it) => self.test(&it.test, true),
            Expr::BoolOp(it) if self.condition.is_none() => self.test(&it.values[0], true),
            _ => {}
        }
        let Some(may_be_missing) = self.condition else {
            return visitor::walk_expr(self, expression);
        };
        self.note(self.places(expression), may_be_missing);
        let asks = |op: &CmpOp| matches!(op, CmpOp::Is | CmpOp::NotIn);
        match expression {
            // Looking at `self.a` is no look at all of `self`.
            Expr::Attribute(it) if dotted(&it.value).is_some() => {}
            Expr::Call(ast::ExprCall { func, arguments, .. }) => {
                func.as_attribute_expr().into_iter().for_each(|it| self.visit_expr(&it.value));
                self.visit_arguments(arguments);
            }
            _ => {
                self.condition = Some(match expression {
                    Expr::UnaryOp(it) => may_be_missing || it.op == UnaryOp::Not,
                    Expr::Compare(it) => may_be_missing || it.ops.iter().any(asks),
                    _ => may_be_missing,
                });
                visitor::walk_expr(self, expression);
                self.condition = Some(may_be_missing);
            }
        }
    }
}

impl Finder<'_> {
    /// A look-up whose failure is caught is a condition too.
    fn attempt(&mut self, body: &[Stmt]) {
        for statement in body {
            let value = match statement {
                Stmt::Return(it) => it.value.as_deref(),
                Stmt::Assign(it) => Some(&*it.value),
                Stmt::Expr(it) => Some(&*it.value),
                _ => None,
            };
            value.into_iter().for_each(|value| self.test(value, !value.is_call_expr()));
        }
    }
}

pub fn callee_name(call: &ast::ExprCall) -> &str {
    match &*call.func {
        Expr::Name(name) => &name.id,
        Expr::Attribute(attribute) => &attribute.attr,
        _ => "",
    }
}

fn key_of(key: &Expr) -> &str {
    key.as_string_literal_expr().map_or(ANY, |literal| literal.value.to_str())
}
