//! Names the places outside a function's own variables that an expression may stand for.

use ruff_python_ast::{self as ast, Expr};
use rustc_hash::FxHashMap;

use crate::definitions::{Definition, nesting};
use crate::imports::{Globals, dotted, is_standard};

const GETTERS: [&str; 3] = ["__getitem__", "get", "setdefault"];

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
                    || stored.attribute.is_none() && stored.root != Root::Receiver
                    || is_any(self)
                    || is_any(stored))
    }
}

pub struct Places<'run> {
    definitions: &'run [Definition],
    position: usize,
    globals: &'run Globals,
    /// What each local variable has been set to so far.
    aliases: FxHashMap<String, Vec<Place>>,
}

impl<'run> Places<'run> {
    pub fn new(definitions: &'run [Definition], position: usize, globals: &'run Globals) -> Self {
        Self { definitions, position, globals, aliases: FxHashMap::default() }
    }

    pub fn function(&self) -> &'run Definition {
        &self.definitions[self.position]
    }

    pub fn alias(&mut self, name: &str, value: &Expr) {
        let places = self.of(value);
        let known = self.aliases.entry(name.into()).or_default();
        for place in places {
            if !known.contains(&place) {
                known.push(place);
            }
        }
    }

    pub fn root(&self, name: &str) -> Option<Root> {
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
    pub fn of(&self, expression: &Expr) -> Vec<Place> {
        let whole = |root| Place { root, attribute: None };
        match expression {
            Expr::Name(name) => {
                let aliased = self.aliases.get(name.id.as_str()).into_iter().flatten().cloned();
                aliased.chain(self.root(&name.id).map(whole)).collect()
            }
            Expr::Attribute(it) => self.at(&it.value, &it.attr),
            Expr::Subscript(it) => self.of(&it.value),
            Expr::Named(it) => self.of(&it.value),
            Expr::Await(it) => self.of(&it.value),
            Expr::BoolOp(it) => it.values.iter().flat_map(|value| self.of(value)).collect(),
            Expr::If(it) => [self.of(&it.body), self.of(&it.orelse)].concat(),
            Expr::Call(call) => self.of_result(call),
            _ => Vec::new(),
        }
    }

    pub fn at(&self, owner: &Expr, attribute: &str) -> Vec<Place> {
        self.of(owner).into_iter().map(|place| place.at(attribute)).collect()
    }

    fn of_result(&self, call: &ast::ExprCall) -> Vec<Place> {
        let (name, arguments) = (callee_name(call), &call.arguments.args[..]);
        let whole = |root| vec![Place { root, attribute: None }];
        match (name, &*call.func, arguments) {
            ("getattr" | "hasattr", Expr::Name(_), [owner, key, ..]) => self.at(owner, key_of(key)),
            ("vars", Expr::Name(_), [owner]) => self.at(owner, ANY),
            ("type", Expr::Name(_), [owner]) => self.at(owner, "__class__"),
            ("globals", Expr::Name(_), []) => whole(Root::Global(ANY.into())),
            ("super", Expr::Name(_), _) => whole(Root::Receiver),
            (_, Expr::Attribute(method), _) if GETTERS.contains(&name) => self.of(&method.value),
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
                self.of(callee).into_iter().map(result).collect()
            }
        }
    }
}

pub fn is_cache_word(name: &str) -> bool {
    let name = name.to_lowercase();
    ["cache", "lazy", "memoi", "reify", "singleton"].iter().any(|word| name.contains(word))
        || name.split(['_', '.']).any(|word| ["lru", "memo", "once"].contains(&word))
}

pub fn callee_name(call: &ast::ExprCall) -> &str {
    match &*call.func {
        Expr::Name(name) => &name.id,
        Expr::Attribute(attribute) => &attribute.attr,
        _ => "",
    }
}

pub fn key_of(key: &Expr) -> &str {
    key.as_string_literal_expr().map_or(ANY, |literal| literal.value.to_str())
}
