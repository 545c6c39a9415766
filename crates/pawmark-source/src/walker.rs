//! Deals a file's tokens out to units and declarations.

use std::ops::Range;

use crate::languages::{Function, Language, Member, Syntax, is_inert, is_loose_annotation};
use crate::outline::{Class, Declaration, Outline, Traits, Unit, When};
use crate::parser::parse;
use crate::piece::{File, Piece};
use crate::scopes::{Counts, Scopes};
use crate::text::Text;
use crate::tokens::{Spacing, Tokens};

const MAX_DEPTH: usize = 400;

/// `None` if the file counts whole.
pub fn outline(language: Language, text: &Text) -> Option<Outline> {
    let (syntax, content) = (language.syntax(), text.content.as_str());
    let tree = parse(language, content)?;
    let file = File::new(content);
    let root = Piece { node: tree.root_node(), file: &file };
    let (scopes, unit_scopes, keys, line) = Default::default();
    let mut walker =
        Walker { syntax, outline: Outline::empty(language), scopes, unit_scopes, keys, line };
    let top = Context::default();
    walker.declare(Traits { noun: "the encoding", ..Traits::default() }, &top);
    walker.tokens(&top).add((text.encoding, (syntax.encoding)(content)));
    walker.members(root, &top)?;

    let Walker { mut outline, scopes, unit_scopes, .. } = walker;
    let names = scopes.names();
    for (unit, scope) in outline.units.iter_mut().zip(unit_scopes) {
        unit.name = names[scope].clone();
    }
    let package = root.part(&["package_declaration", "package_header"]);
    let package = package.and_then(|it| it.parts().next_back());
    outline.package = package.map(|it| it.spelling().replace('.', "/")).unwrap_or_default();
    outline.line_count = content.lines().count() as u32;
    Some(outline)
}

struct Walker {
    syntax: &'static Syntax,
    outline: Outline,
    scopes: Scopes,
    unit_scopes: Vec<usize>,
    keys: Counts,
    /// That of the last token.
    line: u32,
}

/// What lies around a node.
#[derive(Clone, Default)]
struct Context {
    depth: usize,
    scope: Option<usize>,
    class: Option<usize>,
    declaration: usize,
    unit: Option<usize>,
    /// The bytes whose tokens give the unit its lines.
    code: Range<usize>,
    /// The node of the function or the list of members that the declaration is about.
    subject: Option<usize>,
    spacing: Spacing,
}

/// Each step gives `None` to refuse the file.
impl Walker {
    fn tokens(&mut self, at: &Context) -> &mut Tokens {
        match at.unit {
            Some(unit) => &mut self.outline.units[unit].tokens,
            None => &mut self.outline.declarations[at.declaration].tokens,
        }
    }

    fn visit(&mut self, piece: Piece, around: &Context) -> Option<()> {
        if around.spacing != Spacing::Exact && (self.syntax.is_comment)(piece) {
            return Some(());
        }
        let spacing = self.syntax.spacing(piece, around.spacing);
        let mut at = Context { depth: around.depth + 1, spacing, ..around.clone() };
        if at.depth > MAX_DEPTH {
            return None;
        }
        if piece.is(self.syntax.annotations) {
            self.outline.declarations[at.declaration].is_annotated |= at.unit.is_none();
            self.outline.is_marked |= !is_inert(piece);
        }
        if piece.node.is_named() {
            if let Some(function) = (self.syntax.function)(piece) {
                return self.function(piece, function, at);
            } else if at.subject == Some(piece.id()) {
                return self.members(piece, &at);
            }
            self.enter_group(piece, &mut at);
        }
        self.inside(piece, &at, None)
    }

    /// One child may have a context of its own.
    fn inside(
        &mut self,
        piece: Piece,
        at: &Context,
        body: Option<(Piece, &Context)>,
    ) -> Option<()> {
        self.tokens(at).add(Some(piece.node.kind_id()));
        if piece.node.child_count() == 0 {
            self.leaf(piece, at);
        } else {
            let mut end = piece.bytes().start;
            let gap = |bytes| piece.file.text.get(bytes).unwrap_or_default();
            for child in piece.children() {
                self.tokens(at).add_gap(gap(end..child.bytes().start), at.spacing);
                end = child.bytes().end;
                match body {
                    Some((body, within)) if body.id() == child.id() => self.visit(child, within)?,
                    _ => self.visit(child, at)?,
                }
            }
            self.tokens(at).add_gap(gap(end..piece.bytes().end), at.spacing);
        }
        self.tokens(at).add(None::<u16>);
        Some(())
    }

    fn leaf(&mut self, leaf: Piece, at: &Context) {
        self.tokens(at).add_leaf(leaf, at.spacing);
        if self.syntax.line_openers.contains(&leaf.text()) {
            let opens_line = *leaf.lines().start() > self.line;
            self.tokens(at).add(opens_line);
        }
        self.line = *leaf.lines().end();
        if let Some(unit) = at.unit.filter(|_| at.code.contains(&leaf.bytes().start)) {
            let lines = &mut self.outline.units[unit].lines;
            let last = lines.last().copied();
            lines.extend(leaf.lines().filter(|line| Some(*line) > last));
        }
    }

    fn enter_group(&mut self, piece: Piece, at: &mut Context) {
        let Some(group) = (self.syntax.group)(piece) else { return };
        let scope = self.scopes.open(at.scope, &group.label, "");
        at.scope = Some(scope);
        if group.is_class {
            let span = piece.lines();
            let body = piece.parts().rfind(|it| it.kind().ends_with("body") || it.is(&["block"]));
            let header = *span.start()..=body.map_or(*span.end(), |it| *it.lines().start());
            let name = self.scopes.key(scope);
            self.outline.classes.push(Class { name, parent: at.class, span, header });
            at.class = Some(self.outline.classes.len() - 1);
        }
    }

    fn function(&mut self, piece: Piece, function: Function, mut at: Context) -> Option<()> {
        let scope = self.scopes.open(at.scope, &function.label, &function.signature);
        at.scope = Some(scope);
        self.tokens(&at).add(("unit", &function.outward));
        let unit = Some(self.outline.units.len());
        if at.subject == Some(piece.id()) {
            self.outline.declarations[at.declaration].unit = unit;
        }
        self.unit_scopes.push(scope);
        self.outline.units.push(Unit {
            key: self.keys.unique(self.scopes.key(scope)),
            name: String::new(),
            role: function.role,
            runtime_names: function.runtime_names,
            inlining: function.inlining,
            parent: at.unit,
            class: at.class,
            declaration: at.declaration,
            span: function.span,
            lines: Vec::new(),
            tokens: Tokens::default(),
        });
        let within = Context { unit, code: function.code, ..at.clone() };
        match function.body.id() == piece.id() {
            true => self.inside(piece, &within, None),
            false => self.inside(piece, &at, Some((function.body, &within))),
        }
    }

    fn members(&mut self, list: Piece, around: &Context) -> Option<()> {
        let mut decorators = Vec::new();
        let is_code = |it: &Piece| it.node.is_named() && !(self.syntax.is_comment)(*it);
        let members: Vec<Piece> = list.children().into_iter().filter(is_code).collect();
        for piece in members {
            if is_loose_annotation(piece) {
                decorators.push(piece);
            } else if piece.is(&["enum_entry"]) {
                self.visit(piece, around)?;
            } else {
                let Member { traits, subject } = (self.syntax.member)(piece, list)?;
                let declaration = self.declare(traits, around);
                let at = Context { declaration, subject: subject.map(Piece::id), ..around.clone() };
                decorators.drain(..).chain([piece]).try_for_each(|it| self.visit(it, &at))?;
                let Declaration { traits, is_annotated, .. } =
                    &mut self.outline.declarations[declaration];
                if *is_annotated {
                    traits.quiet = When::Never;
                    traits.floats &= !self.syntax.annotations.contains(&"decorator");
                }
            }
        }
        decorators.is_empty().then_some(())
    }

    fn declare(&mut self, traits: Traits, at: &Context) -> usize {
        let name = self.scopes.within(at.scope, &traits.label);
        let key = self.keys.unique(format!("{} {name}{}", traits.noun, traits.signature));
        let (class, tokens) = (at.class, Tokens::default());
        let declaration =
            Declaration { key, name, traits, class, unit: None, is_annotated: false, tokens };
        self.outline.declarations.push(declaration);
        self.outline.declarations.len() - 1
    }
}
