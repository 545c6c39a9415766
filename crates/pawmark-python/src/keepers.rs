//! Finds the functions that may keep a value for a later test.

use std::collections::BTreeSet;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::Ranged;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Gate;
use crate::conditions::Clue;
use crate::definitions::Definition;
use crate::imports::{Globals, dotted, is_standard, split_first};
use crate::locals::Locals;
use crate::places::{self, ANY, Place, Places, Root, is_cache_word};
use crate::stores::{self, Manner, Store, Uses};

/// What these store is found next time without any call.
const IMPLICIT: [&str; 3] = ["__get__", "__getattr__", "__missing__"];

pub const CONSTRUCTORS: [&str; 3] = ["__init__", "__post_init__", "__setstate__"];

#[derive(Clone, Default)]
pub struct Keeper {
    /// `Lasting` holds the position of a definition. Empty if the function keeps nothing.
    pub gates: BTreeSet<Gate>,
    pub serves: BTreeSet<String>,
    pub encloses_keeper: bool,
    pub hides_calls: bool,
}

pub struct Kept {
    /// One for each definition.
    pub keepers: Vec<Keeper>,
    /// The top-level names that cache something other than a function of this file.
    pub hiding: BTreeSet<String>,
}

struct File<'run> {
    definitions: &'run [Definition],
    globals: &'run Globals,
    uses: Vec<Uses>,
    by_name: FxHashMap<&'run str, Vec<usize>>,
    /// Attributes that a class body gives a value, which all its objects then share.
    shared: FxHashSet<String>,
    classes: FxHashSet<String>,
    /// Top-level names for a cache decorator, as in `keep = lru_cache(8)`.
    decorators: FxHashSet<String>,
    kept: Kept,
}

pub fn find(statements: &[Stmt], definitions: &[Definition], globals: &Globals) -> Kept {
    let mut file = File {
        definitions,
        globals,
        uses: (0..definitions.len())
            .map(|at| stores::uses(Places::new(definitions, at, globals)))
            .collect(),
        by_name: FxHashMap::default(),
        shared: FxHashSet::default(),
        classes: FxHashSet::default(),
        decorators: FxHashSet::default(),
        kept: Kept { keepers: vec![Keeper::default(); definitions.len()], hiding: BTreeSet::new() },
    };
    for (position, definition) in definitions.iter().enumerate() {
        file.by_name.entry(&definition.name).or_default().push(position);
    }
    file.classes
        .extend(statements.iter().filter_map(|it| Some(it.as_class_def_stmt()?.name.to_string())));
    for statement in statements {
        let owners = Locals::of_statements(std::slice::from_ref(statement)).bound;
        if statement.as_assign_stmt().is_some_and(|it| file.cache_behind(&it.value).is_some()) {
            file.decorators.extend(owners.iter().map(|name| format!(".{name}")));
        }
        Wrappers { file: &mut file, owners, is_top_level: true }.visit_stmt(statement);
    }
    for definition in definitions {
        let owners = vec![definition.owner().into()];
        Wrappers { file: &mut file, owners, is_top_level: false }.visit_body(&definition.body);
    }
    for position in 0..definitions.len() {
        file.judge_decorators(position);
        file.judge_stores(position);
    }
    file.kept
}

impl<'run> File<'run> {
    fn keep(&mut self, position: usize, gate: Gate, serves: &[String]) {
        if let Gate::Lasting(enclosing) = gate {
            self.kept.keepers[enclosing as usize].encloses_keeper = true;
        }
        let keeper = &mut self.kept.keepers[position];
        keeper.gates.insert(gate);
        keeper.serves.extend(serves.iter().cloned());
    }

    fn receiver_gate(&self, position: usize) -> Gate {
        let definition = &self.definitions[position];
        let receiver = definition.first_parameter().filter(|_| definition.is_method);
        receiver.map_or(Gate::Always, |name| Gate::Old(name.into()))
    }

    fn cache_behind(&self, callee: &Expr) -> Option<String> {
        let path = self.globals.resolve_callee(callee)?;
        let is_alias = dotted(callee).is_some_and(|name| is_cache_word(&name));
        (is_alias
            || self.decorators.contains(&path)
            || is_cache_word(&path)
            || path == "collections.defaultdict")
            .then_some(path)
    }

    fn judge_decorators(&mut self, position: usize) {
        let definition = &self.definitions[position];
        for cache in
            definition.decorators.iter().filter_map(|it| self.cache_behind(it)).collect::<Vec<_>>()
        {
            let is_per_object = cache.contains("propert") && !cache.contains("class");
            let gate = if is_per_object { self.receiver_gate(position) } else { Gate::Always };
            self.keep(position, gate, &[definition.owner().into()]);
            self.kept.keepers[position].hides_calls = true;
        }
    }

    fn judge_stores(&mut self, position: usize) {
        let (definition, uses) = (&self.definitions[position], &self.uses[position]);
        let is_implicit = IMPLICIT.contains(&definition.name.as_str());
        let owner = || definition.owner().to_string();
        let mut found: Vec<(Gate, Option<String>)> = Vec::new();
        for store in &uses.stores {
            let is_missing = self.is_missing(&store.place, &store.clues);
            let is_tested = store.clues.iter().any(|clue| matches!(clue, Clue::Tested(_)));
            let served = match &store.place.root {
                Root::Global(name) if name != ANY => Some(name.clone()),
                Root::Shared => Some(owner()),
                _ => None,
            };
            let keeps = match store.manner {
                Manner::Handed => {
                    is_missing && store.place != (Place { root: Root::Receiver, attribute: None })
                }
                Manner::Constant => is_missing || is_tested,
                _ => is_missing || is_tested || is_implicit || served.is_some(),
            };
            let gate = self.gate(position, store, is_missing).filter(|_| keeps);
            found.extend(gate.map(|gate| (gate, served.or_else(|| is_implicit.then(owner)))));
        }
        // The store may be in a function that it calls.
        for (callee, clues) in uses.calls.iter().filter(|it| is_implicit || !it.1.is_empty()) {
            for store in self.stores_of(callee) {
                if is_implicit || self.is_missing(&store.place, clues) {
                    let gate = self.gate(position, store, true);
                    found.extend(gate.map(|gate| (gate, is_implicit.then(owner))));
                }
            }
        }
        for (gate, served) in found {
            self.keep(position, gate, served.as_slice());
            self.kept.keepers[position].hides_calls |= is_implicit;
        }
    }

    fn is_missing(&self, place: &Place, clues: &[Clue]) -> bool {
        let says_so = |clue: &Clue| matches!(clue, Clue::Missing(it) if it.shows(place));
        clues.iter().any(|clue| match clue {
            Clue::Denied(query) => self.named(query).flat_map(|uses| &uses.denial).any(says_so),
            _ => says_so(clue),
        })
    }

    fn gate(&self, position: usize, store: &Store, is_missing: bool) -> Option<Gate> {
        let attribute = store.place.attribute.as_deref().unwrap_or(ANY);
        let is_constructor = CONSTRUCTORS.contains(&self.definitions[position].name.as_str());
        let is_inside = !matches!(store.manner, Manner::Constant | Manner::Replace);
        let is_memo = is_missing && store.manner == Manner::Entry;
        Some(match &store.place.root {
            Root::Global(_) | Root::Foreign(_) | Root::Shared => Gate::Always,
            Root::Closure(enclosing, _) => Gate::Lasting(*enclosing as u32),
            Root::Parameter(name) => Gate::Old(name.clone()),
            Root::Receiver if is_inside && self.is_shared(attribute, is_memo) => Gate::Always,
            Root::Receiver if is_constructor => return None,
            Root::Receiver => self.receiver_gate(position),
        })
    }

    /// Whether a new object may have an old one in this attribute.
    fn is_shared(&self, attribute: &str, is_memo: bool) -> bool {
        let is_borrowed = self.uses.iter().flat_map(|it| &it.borrowed).any(|it| it == attribute);
        let is_made_here = self.uses.iter().flat_map(|uses| &uses.stores).any(|store| {
            store.manner == Manner::Replace && store.place.attribute.as_deref() == Some(attribute)
        });
        self.shared.contains(attribute)
            || is_borrowed && is_memo
            || (is_borrowed || !is_made_here) && is_cache_word(attribute)
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Uses> + use<'_, 'run> {
        self.by_name.get(name).into_iter().flatten().map(|position| &self.uses[*position])
    }

    /// Those of the functions with a name and of their callees, apart from stores into arguments.
    fn stores_of(&self, name: &str) -> impl Iterator<Item = &Store> + use<'_, 'run> {
        let callees =
            self.named(name).flat_map(|uses| &uses.calls).flat_map(|(it, _)| self.named(it));
        let stores = self.named(name).chain(callees).flat_map(|uses| &uses.stores);
        stores.filter(|it| {
            it.manner != Manner::Handed && !matches!(it.place.root, Root::Parameter(_))
        })
    }
}

/// Finds calls such as `lru_cache()(load)`, and what class bodies share.
struct Wrappers<'file, 'run> {
    file: &'file mut File<'run>,
    owners: Vec<String>,
    is_top_level: bool,
}

impl Wrappers<'_, '_> {
    fn wrap(&mut self, wrapped: &Expr) {
        let file = &mut *self.file;
        let path = dotted(wrapped).unwrap_or_default();
        let name = path.rsplit('.').next().unwrap_or_default();
        let is_lambda = |at: &usize| {
            wrapped.is_lambda_expr() && file.definitions[*at].offset == wrapped.start()
        };
        let mut functions: Vec<usize> = (0..file.definitions.len()).filter(is_lambda).collect();
        functions.extend(file.by_name.get(name).into_iter().flatten());
        for position in &functions {
            let gate = if self.is_top_level { Gate::Always } else { file.receiver_gate(*position) };
            file.keep(*position, gate, &self.owners);
            file.kept.keepers[*position].hides_calls = true;
        }
        let origin = file.globals.resolve(&path);
        let is_imported = file.globals.imported.contains_key(split_first(&path).0);
        let may_be_code = is_imported
            && name.contains(char::is_lowercase)
            && (!is_standard(&origin) || origin.contains("read") || origin.contains("load"));
        if self.is_top_level
            && (may_be_code
                || file.classes.contains(&path)
                || wrapped.as_call_expr().is_some_and(|it| places::callee_name(it) == "partial"))
        {
            file.kept.hiding.extend(self.owners.iter().cloned());
        }
    }
}

impl Visitor<'_> for Wrappers<'_, '_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        if let Stmt::ClassDef(class) = statement {
            let valued = class.body.iter().filter(|member| match member {
                Stmt::Assign(it) => !it.value.is_literal_expr(),
                Stmt::AnnAssign(it) => it.value.as_ref().is_some_and(|value| {
                    let is_field = value.as_call_expr().is_some_and(|it| {
                        ["field", "Field", "ib"].contains(&places::callee_name(it))
                    });
                    !value.is_literal_expr() && !is_field
                }),
                _ => false,
            });
            self.file.shared.extend(
                valued.flat_map(|it| Locals::of_statements(std::slice::from_ref(it)).bound),
            );
            if class
                .decorator_list
                .iter()
                .any(|it| self.file.cache_behind(&it.expression).is_some())
            {
                self.file.kept.hiding.extend(self.owners.iter().cloned());
            }
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        if let Expr::Call(call) = expression
            && self.file.cache_behind(&call.func).is_some()
        {
            call.arguments.args.first().into_iter().for_each(|first| self.wrap(first));
        }
        visitor::walk_expr(self, expression);
    }
}
