//! What is known about places in the code that a condition guards.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{CmpOp, Expr, UnaryOp};

use crate::places::{Place, Places, callee_name};

/// Words in the names of methods that ask their object for an entry.
const LOOK_UPS: [&str; 9] =
    ["cached", "contain", "exist", "find", "has", "know", "load", "look", "read"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clue {
    /// The condition looked at it.
    Tested(Place),
    /// It was found empty, or without an entry.
    Missing(Place),
    /// A function of this name, with no arguments, said no.
    Denied(String),
}

impl Clue {
    pub fn bears_on(&self, stored: &Place) -> bool {
        match self {
            Clue::Tested(place) | Clue::Missing(place) => place.shows(stored),
            Clue::Denied(_) => true,
        }
    }
}

/// The clues that hold where a condition had this result.
pub fn clues(condition: &Expr, result: bool, places: &Places) -> Vec<Clue> {
    let mut found: Vec<Clue> = looked_at(condition, places).into_iter().map(Clue::Tested).collect();
    add_missing(condition, result, places, &mut found);
    found
}

/// The clues that hold where an expression raised an error.
pub fn after_failure(attempt: &Expr, places: &Places) -> Vec<Clue> {
    let tested = looked_at(attempt, places).into_iter().map(Clue::Tested);
    tested.chain(places.of(attempt).into_iter().map(Clue::Missing)).collect()
}

fn add_missing(condition: &Expr, result: bool, places: &Places, found: &mut Vec<Clue>) {
    let lacking = match condition {
        Expr::UnaryOp(it) if it.op == UnaryOp::Not => {
            return add_missing(&it.operand, !result, places, found);
        }
        Expr::BoolOp(it) => {
            return it.values.iter().for_each(|value| add_missing(value, result, places, found));
        }
        Expr::Compare(it) => match (it.ops[0], result) {
            (CmpOp::NotIn, true) | (CmpOp::In, false) => &it.comparators[0],
            (CmpOp::Is, true) | (CmpOp::IsNot, false) => &it.left,
            (CmpOp::Eq, true) | (CmpOp::NotEq, false) if is_nothing(&it.comparators[0]) => &it.left,
            _ => return,
        },
        _ if result => return,
        _ => condition,
    };
    let mut missing = places.of(lacking);
    if let Expr::Call(call) = lacking {
        let (name, method) = (callee_name(call), call.func.as_attribute_expr());
        found.extend(call.arguments.is_empty().then(|| Clue::Denied(name.into())));
        let counted = call.arguments.args.first().filter(|_| name == "len");
        let is_look_up = LOOK_UPS.iter().any(|verb| name.contains(verb));
        let asked = method.map(|method| &*method.value).filter(|_| is_look_up);
        missing.extend(counted.into_iter().chain(asked).flat_map(|it| places.of(it)));
    }
    found.extend(missing.into_iter().map(Clue::Missing));
}

fn is_nothing(value: &Expr) -> bool {
    match value {
        Expr::NumberLiteral(number) => number.value.as_int().is_some_and(|it| *it == 0u8),
        Expr::Dict(dict) => dict.is_empty(),
        Expr::List(list) => list.is_empty(),
        _ => value.is_none_literal_expr(),
    }
}

fn looked_at(expression: &Expr, places: &Places) -> Vec<Place> {
    struct Search<'run>(&'run Places<'run>, Vec<Place>);

    impl Visitor<'_> for Search<'_> {
        fn visit_expr(&mut self, expression: &Expr) {
            let found = self.0.of(expression);
            match expression {
                // Looking at `self.a` is no look at all of `self`.
                Expr::Attribute(_) if !found.is_empty() => {}
                Expr::Call(call) => {
                    call.func
                        .as_attribute_expr()
                        .into_iter()
                        .for_each(|it| self.visit_expr(&it.value));
                    self.visit_arguments(&call.arguments);
                }
                _ => visitor::walk_expr(self, expression),
            }
            self.1.extend(found);
        }
    }

    let mut search = Search(places, Vec::new());
    search.visit_expr(expression);
    search.1
}
