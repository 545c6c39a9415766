//! Finds the functions that may keep a value for a later test.

use std::collections::{BTreeMap, BTreeSet};

use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, IdentifierReference};
use oxc_semantic::SymbolId;
use rustc_hash::FxHashSet;

use crate::names;
use crate::places::{self, Store};
use crate::regions::{Bodies, Body};
use crate::tree::Tree;

/// What a function that is given to a cache is said to store in.
pub const CACHED_RESULTS: &str = "(cached results)";

const CACHE_WORDS: [&str; 6] = ["cache", "createselector", "lazy", "memo", "once", "singleton"];
const DEFERRING: [&str; 6] =
    ["Promise", "nextTick", "queueMicrotask", "setImmediate", "setTimeout", "then"];

/// When a call may use what an earlier test left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gate {
    Always,
    /// The function at this position, whose variable it stores in, ran for more than one test.
    Lasting(usize),
    /// An earlier test called it with the same object as one of these parameters, or as `this`.
    Old(BTreeSet<String>),
}

#[derive(Clone, Debug)]
pub struct Keeper {
    pub gate: Gate,
    pub serves: BTreeSet<String>,
}

#[derive(Default)]
pub struct Kept {
    /// By the position of a body.
    pub keepers: BTreeMap<usize, Keeper>,
    /// The variables that keepers store in.
    pub symbols: FxHashSet<SymbolId>,
    /// The names whose content other modules may reach without calling anything.
    pub exposed: BTreeSet<String>,
    /// The bodies whose work may go on after they return.
    pub deferring: FxHashSet<usize>,
}

pub fn find(tree: &Tree, bodies: &Bodies) -> Kept {
    let mut kept = Kept::default();
    let mut conditional = FxHashSet::default();
    let mut stores = Vec::new();
    for kind in tree.nodes().map(|node| node.kind()) {
        let body = bodies.around(&kind);
        stores.extend(body.zip(places::store(tree, kind)));
        match kind {
            AstKind::IfStatement(_)
            | AstKind::ConditionalExpression(_)
            | AstKind::LogicalExpression(_) => conditional.extend(body),
            AstKind::IdentifierName(_) | AstKind::IdentifierReference(_)
                if DEFERRING.contains(&tree.spelling(&kind)) =>
            {
                kept.deferring.extend(body);
            }
            AstKind::CallExpression(it) if names::called(&it.callee).is_some_and(is_cache) => {
                let arguments = it.arguments.iter().filter_map(|it| it.as_expression());
                arguments
                    .filter_map(|it| function_of(tree, bodies, it))
                    .for_each(|it| kept.wrap(it));
            }
            AstKind::MethodDefinition(it)
                if it.decorators.iter().any(|it| is_cache(tree.spelling(it))) =>
            {
                bodies.of_function(AstKind::Function(&it.value)).inspect(|it| kept.wrap(*it));
            }
            _ => {}
        }
    }
    for (body, store) in stores {
        let symbol = store.root.and_then(|root| tree.symbol(root));
        let maker = symbol.and_then(|symbol| bodies.declaring(tree, symbol));
        match store.root {
            Some(root) if maker != Some(body) => kept.store(tree, bodies, body, root, maker),
            _ if fills_lazily(tree, bodies, body, &store, conditional.contains(&body)) => {
                if let Some(gate) = gate_of_lazy(tree, &bodies.all[body], &store) {
                    kept.add(body, gate);
                }
            }
            _ => {}
        }
    }
    kept
}

impl Kept {
    fn add(&mut self, body: usize, gate: Gate) -> &mut Keeper {
        let first = Keeper { gate: gate.clone(), serves: BTreeSet::new() };
        let keeper = self.keepers.entry(body).or_insert(first);
        match (&mut keeper.gate, gate) {
            (Gate::Old(holders), Gate::Old(others)) => holders.extend(others),
            (known, gate) if *known != gate => *known = Gate::Always,
            _ => {}
        }
        keeper
    }

    /// The wrapper's later callers never reach the function, so all users of the file inherit it.
    fn wrap(&mut self, body: usize) {
        self.add(body, Gate::Always).serves.insert(CACHED_RESULTS.into());
        self.exposed.insert(CACHED_RESULTS.into());
    }

    fn store(
        &mut self,
        tree: &Tree,
        bodies: &Bodies,
        body: usize,
        root: &IdentifierReference,
        maker: Option<usize>,
    ) {
        self.add(body, maker.map_or(Gate::Always, Gate::Lasting))
            .serves
            .insert(root.name.to_string());
        let symbol = tree.symbol(root);
        if symbol.is_none_or(|it| {
            self.symbols.insert(it) && maker.is_none() && is_exposed(tree, bodies, it)
        }) {
            self.exposed.insert(root.name.to_string());
        }
    }
}

fn is_cache(name: &str) -> bool {
    let name = name.to_lowercase();
    !name.starts_with("usememo") && CACHE_WORDS.iter().any(|word| name.contains(word))
}

fn function_of(tree: &Tree, bodies: &Bodies, value: &Expression) -> Option<usize> {
    let literal = |value: &Expression| {
        bodies.of_function(AstKind::from_expression(value.get_inner_expression()))
    };
    let Expression::Identifier(name) = value.get_inner_expression() else { return literal(value) };
    match tree.semantic.symbol_declaration(tree.symbol(name)?).kind() {
        AstKind::VariableDeclarator(it) => literal(it.init.as_ref()?),
        declaration => bodies.of_function(declaration),
    }
}

/// It is imported or exported, or top-level code hands it on.
fn is_exposed(tree: &Tree, bodies: &Bodies, symbol: SymbolId) -> bool {
    let (semantic, declaration) = (&tree.semantic, tree.semantic.symbol_declaration(symbol));
    let mut above = semantic.nodes().ancestor_kinds(declaration.id());
    above.any(|kind| kind.is_module_declaration())
        || tree.spelling(&declaration.kind()).contains("require(")
        || semantic
            .symbol_references(symbol)
            .any(|it| bodies.around(&semantic.reference_span(it)).is_none())
}

/// It stores into an object of unknown age, under a condition, and reads the same place elsewhere.
fn fills_lazily(
    tree: &Tree,
    bodies: &Bodies,
    body: usize,
    store: &Store,
    is_conditional: bool,
) -> bool {
    let Some(place) = store.place else { return false };
    let made_here = store.root.and_then(|root| tree.symbol(root)).is_some_and(|symbol| {
        let AstKind::VariableDeclarator(it) = tree.semantic.symbol_declaration(symbol).kind()
        else {
            return false;
        };
        let is_new = |value: &Expression| {
            use Expression::{ArrayExpression, NewExpression, ObjectExpression};
            matches!(
                value.get_inner_expression(),
                ArrayExpression(_) | NewExpression(_) | ObjectExpression(_)
            )
        };
        it.init.as_ref().is_some_and(is_new) && !tree.semantic.scoping().symbol_is_mutated(symbol)
    });
    let span = bodies.all[body].span;
    let before = &tree.text[span.start as usize..store.span.start as usize];
    !made_here && (store.is_lazy || is_conditional && before.contains(place))
}

/// `None` where a constructor stores into the object that it is making.
fn gate_of_lazy(tree: &Tree, body: &Body, store: &Store) -> Option<Gate> {
    let is_steady =
        |name| tree.symbol(name).is_some_and(|it| !tree.semantic.scoping().symbol_is_mutated(it));
    let holder = match store.object.map(Expression::get_inner_expression) {
        Some(Expression::ThisExpression(_)) if body.is_constructor(tree) => return None,
        Some(Expression::ThisExpression(_)) => "this",
        Some(Expression::Identifier(name)) if is_steady(name) => name.name.as_str(),
        _ => return Some(Gate::Always),
    };
    Some(if body.receives(tree, holder) { Gate::Old([holder.into()].into()) } else { Gate::Always })
}
