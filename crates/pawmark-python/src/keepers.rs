//! Finds the functions that may keep a value for a later test.

use std::collections::BTreeSet;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::Ranged;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Gate;
use crate::definitions::Definition;
use crate::imports::{Globals, dotted, is_standard};
use crate::locals::Locals;
use crate::places::{self, ANY, Place, Root, Store, Uses, is_cache_word};

/// What these store is found next time without any call.
const IMPLICIT: [&str; 3] = ["__get__", "__getattr__", "__missing__"];

/// How many calls may lie between a look at a place and the store that fills it.
const CALL_DEPTH: usize = 2;

#[derive(Clone, Default)]
pub struct Keeper {
    /// `Lasting` holds the position of a definition. Empty if the function keeps nothing.
    pub gates: BTreeSet<Gate>,
    pub serves: BTreeSet<String>,
    pub encloses_keeper: bool,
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
    kept: Kept,
}

pub fn find(statements: &[Stmt], definitions: &[Definition], globals: &Globals) -> Kept {
    let mut file = File {
        definitions,
        globals,
        uses: (0..definitions.len()).map(|at| places::uses(definitions, at, globals)).collect(),
        by_name: FxHashMap::default(),
        shared: FxHashSet::default(),
        classes: FxHashSet::default(),
        kept: Kept { keepers: vec![Keeper::default(); definitions.len()], hiding: BTreeSet::new() },
    };
    for (position, definition) in definitions.iter().enumerate() {
        file.by_name.entry(&definition.name).or_default().push(position);
    }
    file.classes
        .extend(statements.iter().filter_map(|it| Some(it.as_class_def_stmt()?.name.to_string())));
    for statement in statements {
        let owners = Locals::of_statements(std::slice::from_ref(statement)).bound;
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

impl File<'_> {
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
        (is_alias || is_cache_word(&path) || path == "collections.defaultdict").then_some(path)
    }

    fn judge_decorators(&mut self, position: usize) {
        let definition = &self.definitions[position];
        for cache in
            definition.decorators.iter().filter_map(|it| self.cache_behind(it)).collect::<Vec<_>>()
        {
            let is_per_object = cache.contains("propert") && !cache.contains("class");
            let gate = if is_per_object { self.receiver_gate(position) } else { Gate::Always };
            self.keep(position, gate, &[definition.owner().into()]);
        }
    }

    fn judge_stores(&mut self, position: usize) {
        let (definition, uses) = (&self.definitions[position], &self.uses[position]);
        let is_implicit = IMPLICIT.contains(&definition.name.as_str());
        let mut missed = uses.missed.clone();
        for asked in self.named(&uses.asked) {
            missed.extend(self.places_read_by(asked));
        }
        let is_missed = |place: &Place| missed.iter().any(|it| it.shows(place));

        let mut found: Vec<(Store, bool)> = Vec::new();
        for store in &uses.stores {
            let is_guarded =
                uses.tested.iter().any(|it| it.shows(&store.place)) || is_missed(&store.place);
            let is_own = matches!(store.place.root, Root::Global(_) | Root::Shared);
            if is_guarded || is_implicit || is_own && !store.is_constant {
                found.push((store.clone(), is_missed(&store.place)));
            }
        }
        // The store may be in a function that it calls, or that it hands the place to.
        let handed =
            uses.handed.iter().filter(|it| it.root != Root::Receiver || it.attribute.is_some());
        let handed =
            handed.map(|it| Store { place: it.clone(), is_inside: true, is_constant: false });
        let is_far = |it: &Store| !matches!(it.place.root, Root::Parameter(_));
        let far = handed.chain(self.stores_beneath(position)).filter(is_far);
        let is_filled = |store: &Store| {
            is_implicit
                || missed.iter().any(|it| {
                    it.attribute.is_some() == store.place.attribute.is_some()
                        && it.shows(&store.place)
                })
        };
        found.extend(far.filter(is_filled).map(|store| (store, false)));

        let owner = definition.owner().to_string();
        for (store, is_memo) in found {
            let Some(gate) = self.gate(position, &store, is_memo) else { continue };
            let is_direct = self.uses[position].stores.contains(&store);
            let served = match store.place.root {
                Root::Global(name) if is_direct && name != ANY => Some(name),
                Root::Shared if is_direct => Some(owner.clone()),
                _ => is_implicit.then(|| owner.clone()),
            };
            self.keep(position, gate, served.as_slice());
        }
    }

    fn gate(&self, position: usize, store: &Store, is_memo: bool) -> Option<Gate> {
        let definition = &self.definitions[position];
        Some(match &store.place.root {
            Root::Global(_) | Root::Foreign(_) | Root::Shared => Gate::Always,
            Root::Closure(enclosing, _) => Gate::Lasting(*enclosing as u32),
            Root::Parameter(name) => Gate::Old(name.clone()),
            Root::Receiver => {
                let attribute = store.place.attribute.as_deref().unwrap_or(ANY);
                let is_borrowed =
                    || self.uses.iter().any(|it| it.borrowed.iter().any(|it| it == attribute));
                let is_shared = self.shared.contains(attribute)
                    || (is_memo || is_cache_word(attribute)) && is_borrowed()
                    || is_cache_word(attribute) && !self.is_assigned(attribute);
                match store.is_inside && is_shared {
                    true => Gate::Always,
                    false if ["__init__", "__post_init__"].contains(&definition.name.as_str()) => {
                        return None;
                    }
                    false => self.receiver_gate(position),
                }
            }
        })
    }

    fn is_assigned(&self, attribute: &str) -> bool {
        let mut stores = self.uses.iter().flat_map(|uses| &uses.stores);
        stores.any(|store| !store.is_inside && store.place.attribute.as_deref() == Some(attribute))
    }

    fn named<'names>(&self, names: &'names [String]) -> impl Iterator<Item = usize> {
        names.iter().filter_map(|name| self.by_name.get(name.as_str())).flatten().copied()
    }

    fn places_read_by(&self, position: usize) -> Vec<Place> {
        let uses = &self.uses[position];
        let is_query = uses.stores.is_empty() && self.definitions[position].body.len() == 1;
        if is_query {
            places::returned(self.definitions, position, self.globals)
        } else {
            Vec::new()
        }
    }

    fn stores_beneath(&self, position: usize) -> Vec<Store> {
        let mut reached = BTreeSet::from_iter(self.named(&self.uses[position].callees));
        for _ in 1..CALL_DEPTH {
            let further: Vec<usize> =
                reached.iter().flat_map(|at| self.named(&self.uses[*at].callees)).collect();
            reached.extend(further);
        }
        reached.into_iter().flat_map(|at| &self.uses[at].stores).cloned().collect()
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
        }
        let origin = file.globals.resolve(&path);
        let is_imported = file.globals.imported.contains_key(crate::imports::split_first(&path).0);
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
