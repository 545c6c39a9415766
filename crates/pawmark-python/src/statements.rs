//! Sorts a file's top-level statements into bindings and effects.

use std::slice;

use pawmark_core::code::{Binding, Effect, Mention, Outline, Piece};
use pawmark_core::digest::Digest;
use ruff_python_ast::comparable::ComparableArguments;
use ruff_python_ast::helpers::{any_over_body, is_docstring_stmt};
use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{self as ast, Stmt};
use ruff_text_size::Ranged;
use rustc_hash::FxHashMap;

use crate::imports::{Globals, split_first};
use crate::locals::Locals;
use crate::mentions::{Mentions, Traits};
use crate::source::Source;
use crate::{fingerprint, purity};

struct Sorter<'run> {
    globals: &'run Globals,
    source: &'run Source,
    traits: &'run mut Traits,
    outline: &'run mut Outline,
    /// How often each name has been bound so far.
    versions: FxHashMap<String, u32>,
    /// The classes that are known to tell nobody of their subclasses.
    plain_classes: Vec<String>,
    names: Vec<String>,
    fallible: Vec<Digest>,
}

pub fn outline(
    statements: &mut [Stmt],
    globals: &Globals,
    source: &Source,
    traits: &mut Traits,
    outline: &mut Outline,
) {
    let (versions, plain_classes, names, fallible) = Default::default();
    let mut sorter =
        Sorter { globals, source, traits, outline, versions, plain_classes, names, fallible };
    if let Some(docstring) = statements.first().filter(|first| is_docstring_stmt(first)) {
        let piece = sorter.piece(docstring);
        sorter.bind("__doc__", &piece);
    }
    for statement in statements.iter_mut() {
        if !is_docstring_stmt(statement) && !is_for_type_checkers(statement, globals) {
            sorter.sort(statement);
        }
    }
    let Sorter { names, fallible, .. } = sorter;
    (outline.names, outline.top_level.digest) = (fingerprint::of(names), fingerprint::of(fallible));
    outline.top_level.mentions.sort();
    outline.top_level.mentions.dedup();
}

fn is_for_type_checkers(statement: &Stmt, globals: &Globals) -> bool {
    statement.as_if_stmt().is_some_and(|it| {
        let test = globals.resolve_callee(&it.test);
        it.elif_else_clauses.is_empty() && test.is_some_and(|test| test == "typing.TYPE_CHECKING")
    })
}

impl Sorter<'_> {
    fn sort(&mut self, statement: &mut Stmt) {
        let Locals { bound, imports, .. } = Locals::of_statements(slice::from_ref(statement));
        let as_written = fingerprint::of_statements([&*statement]);
        if let Stmt::ClassDef(class) = statement {
            self.names.extend(sort_methods(class, self.globals));
        }
        let mut piece = self.piece(statement);
        let is_inert = statement.is_function_def_stmt() && piece.mentions.is_empty();
        if !is_inert {
            self.fallible.push(as_written);
            self.outline.top_level.mentions.extend(piece.mentions.iter().cloned());
        }
        // A plain import that fails is noticed as the module loads. Another may be caught.
        let is_import = statement.is_import_stmt() || statement.is_import_from_stmt();
        piece.mentions.retain(|mention| !is_import || !matches!(mention, Mention::Load { .. }));
        if purity::patches(statement, self.globals) {
            let patches = self.outline.patches.get_or_insert_default();
            (patches.digest, patches.line) =
                (fingerprint::of((patches.digest, piece.digest)), piece.line);
            patches.mentions.extend(piece.mentions.iter().cloned());
        }
        if bound == ["__all__"] && is_literal_list(statement) {
            piece.mentions.clear();
        }

        let is_hook = bound.iter().any(|name| purity::is_hook(name));
        match &*statement {
            Stmt::ClassDef(class) if !is_hook && !purity::is_open_class(class, self.globals) => {
                self.sort_closed_class(class, piece.line);
            }
            _ if is_hook || purity::has_effect(statement, self.globals) => {
                let is_assignment = statement
                    .as_assign_stmt()
                    .is_some_and(|it| it.targets[0].is_name_expr())
                    || statement.as_ann_assign_stmt().is_some_and(|it| it.target.is_name_expr());
                let mut piece = piece.clone();
                let hooks = bound.iter().filter(|name| purity::is_hook(name));
                piece.mentions.extend(hooks.cloned().map(Mention::Global));
                self.outline
                    .effects
                    .push(Effect { piece, is_assignment: is_assignment && !is_hook });
            }
            _ => {}
        }
        for (position, name) in bound.iter().enumerate().filter(|(_, name)| *name != "*") {
            if is_import {
                piece.digest = fingerprint::of(&imports[position]);
            }
            self.bind(name, &piece).is_inert |= is_inert;
        }
        for import in imports {
            match self.outline.bindings.get_mut(&import.name) {
                Some(binding) => binding.aliases.push((import.module, import.path)),
                None => self.outline.stars.push(import.module),
            }
        }
    }

    /// Only the parts of such a class that have an effect reach those who do not use it.
    fn sort_closed_class(&mut self, class: &ast::StmtClassDef, line: u32) {
        if purity::has_unknown_base(class, self.globals, &self.plain_classes) {
            let bases = class.arguments.as_ref().map(ComparableArguments::from);
            let digest = fingerprint::of((class.name.as_str(), bases));
            let piece = Piece { digest, line, mentions: Vec::new() };
            self.outline.effects.push(Effect { piece, is_assignment: false });
        } else {
            self.plain_classes.push(class.name.to_string());
        }
        for member in class.body.iter().filter(|it| purity::has_effect(it, self.globals)) {
            let piece = self.piece(member);
            self.outline.effects.push(Effect { piece, is_assignment: true });
        }
    }

    /// Order counts where a name is bound twice, and where a value may see an effect.
    fn piece(&mut self, statement: &Stmt) -> Piece {
        let mut mentions = Mentions::new(self.globals, Vec::new(), self.traits);
        mentions.visit_stmt(statement);
        let mentions: Vec<Mention> = mentions.found.into_iter().collect();
        let version = |mention: &Mention| match mention {
            Mention::Global(path) => Some(self.versions.get(split_first(path).0).copied()),
            _ => None,
        };
        let versions: Vec<Option<u32>> = mentions.iter().filter_map(version).collect();
        let start = match statement {
            Stmt::FunctionDef(function) => function.name.start(),
            Stmt::ClassDef(class) => class.name.start(),
            _ => statement.start(),
        };
        let effects = (!versions.is_empty()).then_some(self.outline.effects.len());
        let digest = fingerprint::of((fingerprint::of_statements([statement]), versions, effects));
        Piece { digest, line: self.source.line(start), mentions }
    }

    fn bind(&mut self, name: &str, piece: &Piece) -> &mut Binding {
        let is_rebound = self.globals.counts.get(name).is_some_and(|count| *count > 1);
        let place = (is_rebound.then_some(self.outline.effects.len()), self.outline.stars.len());
        let binding = self.outline.bindings.entry(name.into()).or_default();
        let known = &mut binding.piece;
        known.digest = fingerprint::of((known.digest, piece.digest, place));
        known.line = piece.line;
        known.mentions.extend(piece.mentions.iter().cloned());
        *self.versions.entry(name.into()).or_default() += 1;
        self.names.push(name.into());
        binding
    }
}

fn is_literal_list(statement: &Stmt) -> bool {
    let elements = match statement.as_assign_stmt().map(|assignment| &*assignment.value) {
        Some(ast::Expr::List(list)) => &list.elts,
        Some(ast::Expr::Tuple(tuple)) => &tuple.elts,
        _ => return false,
    };
    elements.iter().all(ast::Expr::is_literal_expr)
}

/// Puts the methods whose place means nothing in the order of their names. Returns the names that
/// the class binds, as they were written.
fn sort_methods(class: &mut ast::StmtClassDef, globals: &Globals) -> Vec<String> {
    let bound = Locals::of_statements(&class.body).bound;
    let movable = |member: &Stmt| {
        let name = member.as_function_def_stmt()?.name.to_string();
        let is_alone = bound.iter().filter(|other| **other == name).count() == 1;
        (is_alone && !purity::has_effect(member, globals)).then_some(name)
    };
    // What a name means in the class's body depends on whether the method stands above.
    let names: Vec<String> = class.body.iter().filter_map(movable).collect();
    let is_method = |it: &ast::Expr| {
        it.as_name_expr().is_some_and(|it| names.iter().any(|name| name == it.id.as_str()))
    };
    if !any_over_body(&class.body, is_method) {
        class.body.sort_by_cached_key(movable);
    }
    bound
}
