//! A file's units: each function's body, the header of each function that only the file can name,
//! and the rest, which is its top-level code.

use std::collections::{BTreeMap, BTreeSet};

use oxc_ast::AstKind;
use oxc_ast::ast::Statement;
use oxc_span::{GetSpan, Span};
use pawmark_core::code::{Binding, Effect, Function, Mention, Outline, Piece};
use pawmark_core::digest::Digest;

use crate::keepers::{self, Gate, Kept};
use crate::mapping::Lines;
use crate::ranges::Ranges;
use crate::regions::{Bodies, Body};
use crate::tree::{self, Dialect, Refusal, Tree};
use crate::{hoisting, names, patches};

pub struct Analysis {
    pub outline: Outline,
    /// One for each body, with those inside it after it.
    pub sites: Vec<Site>,
    /// The kept names whose content other modules may reach without calling anything.
    pub exposed: BTreeSet<String>,
}

pub struct Site {
    pub span: Span,
    pub is_block: bool,
    /// Its position in the outline.
    pub unit: u32,
    pub keeps: Option<Gate>,
    /// Its work may go on after it has returned.
    pub defers: bool,
    /// The line of the first token in its body.
    pub body_line: u32,
    /// Empty unless the function or the method is declared with one.
    pub own_name: String,
}

#[derive(Clone, Default)]
struct Part {
    text: Vec<u8>,
    mentions: BTreeSet<String>,
    calls: BTreeSet<String>,
}

impl Part {
    fn add(&mut self, text: &str) {
        // JavaScript reads every kind of line ending in a template as one.
        if text.contains('\r') {
            return self.add(&text.replace("\r\n", "\n").replace('\r', "\n"));
        }
        self.text.extend(text.bytes());
        self.text.push(0xff);
    }

    fn piece(&self, line: u32) -> Piece {
        let mentions = self.mentions.iter().cloned().map(Mention::Global).collect();
        Piece { digest: Digest::of(&self.text), line, mentions }
    }
}

pub fn analyse(text: &str, dialect: Dialect) -> Result<Analysis, Refusal> {
    tree::with_tree(text, dialect.source_type(), |tree| {
        hoisting::check(tree)?;
        let bodies = Bodies::of(tree);
        let (kept, helpers) = (keepers::find(tree, &bodies), helpers(tree));
        let mut parts = divide(tree, &bodies, &helpers, &kept);
        let mut top = parts.pop().unwrap_or_default();
        hoisting::traits(tree, dialect).iter().for_each(|it| top.add(it));

        let (lines, names) = (Lines::of(text), names::qualified(tree, &bodies));
        let order: BTreeMap<&String, usize> = names.iter().zip(0..).collect();
        let mut units = vec![0; names.len()];
        order.values().zip(0..).for_each(|(body, unit)| units[*body] = unit);
        let function = |(name, body): (&&String, &usize)| Function {
            name: name.to_string(),
            piece: parts[*body].piece(lines.number(bodies.all[*body].function.span().start)),
            parent: bodies.around(&bodies.all[*body].function).map(|parent| units[parent]),
            calls: parts[*body].calls.iter().cloned().collect(),
            serves: kept.keepers.get(body).iter().flat_map(|it| &it.serves).cloned().collect(),
        };
        let binding = |((name, span), part): (&(&str, Span), &Part)| {
            let piece = part.piece(lines.number(span.start));
            (name.to_string(), Binding { piece, is_inert: true, ..Binding::default() })
        };
        let exposed = Part { mentions: kept.exposed.clone(), ..Part::default() };
        let outline = Outline {
            functions: order.iter().map(function).collect(),
            bindings: helpers.iter().zip(&parts[names.len()..]).map(binding).collect(),
            effects: vec![
                Effect { piece: top.piece(1), is_assignment: true },
                Effect { piece: exposed.piece(1), is_assignment: false },
            ],
            patches: patches::find(tree).map(|spans| spelled(tree, &spans).piece(1)),
            ..Outline::default()
        };
        let site = |(at, body): (usize, &Body)| Site {
            span: body.span,
            is_block: body.block.is_some(),
            unit: units[at],
            keeps: kept.keepers.get(&at).map(|it| it.gate.clone()),
            defers: body.can_suspend || kept.deferring.contains(&at),
            body_line: lines.number(body.first_token(tree)),
            own_name: names::own(tree, body.function).unwrap_or_default().into(),
        };
        let sites = bodies.all.iter().enumerate().map(site).collect();
        Ok(Analysis { outline, sites, exposed: kept.exposed })
    })
}

/// The top-level functions that are not exported where they are declared. Declaring one cannot fail.
fn helpers<'text>(tree: &Tree<'text>) -> Vec<(&'text str, Span)> {
    let statements = &tree.semantic.nodes().program().body;
    let helper = |statement: &Statement<'text>| {
        let Statement::FunctionDeclaration(function) = statement else { return None };
        let name = function.id.as_ref()?;
        let is_alone = tree.semantic.scoping().symbol_redeclarations(name.symbol_id()).is_empty();
        is_alone.then(|| (name.name.as_str(), function.span))
    };
    if tree.has_token("eval") { Vec::new() } else { statements.iter().filter_map(helper).collect() }
}

/// One part for each body, then one for each helper, and last the top-level code.
fn divide(tree: &Tree, bodies: &Bodies, helpers: &[(&str, Span)], kept: &Kept) -> Vec<Part> {
    let spans = bodies.all.iter().map(|body| body.span).chain(helpers.iter().map(|it| it.1));
    let (regions, top) = (Ranges::of_spans(spans), bodies.all.len() + helpers.len());
    let mut parts = vec![Part::default(); top + 1];
    let part_at = |offset| regions.at(offset).unwrap_or(top);
    for token in tree.tokens {
        parts[part_at(token.start())].add(tree.spelling(&token.span()));
    }
    for kind in tree.nodes().map(|node| node.kind()).skip(1) {
        let part = &mut parts[part_at(kind.span().start)];
        // The same tokens can make another tree, since a line break may end a statement.
        part.text.push(kind.ty() as u8);
        match kind {
            // A new helper could take the name of a global.
            AstKind::IdentifierReference(it) => {
                let is_helper =
                    |symbol| (bodies.all.len()..top).contains(&part_at(tree.declared_at(symbol)));
                if tree.symbol(it).is_none_or(|it| is_helper(it) || kept.symbols.contains(&it)) {
                    part.mentions.insert(it.name.to_string());
                }
            }
            AstKind::CallExpression(it) => {
                part.calls.extend(names::called(&it.callee).map(String::from))
            }
            AstKind::NewExpression(it) => {
                part.calls.extend(names::called(&it.callee).map(String::from))
            }
            _ => {}
        }
    }
    parts
}

fn spelled(tree: &Tree, spans: &BTreeSet<Span>) -> Part {
    let mut part = Part::default();
    for span in spans {
        let first = tree.tokens.partition_point(|token| token.start() < span.start);
        let tokens = tree.tokens[first..].iter().take_while(|token| token.start() < span.end);
        tokens.for_each(|token| part.add(tree.spelling(&token.span())));
    }
    part
}
