//! The fields of each class, and how they are copied. Finding them runs no Java code, so it is safe
//! during a pause.

use jni_simple::jobject;
use pawmark_invivo::state::{Name, is_jdks};
use pawmark_invivo::treatment::{Class, Role, Treatment, is_value};
use rustc_hash::FxHashMap;

use super::heap::{Kept, Slot};
use super::tools::Declared;
use crate::jni::Jni;
use crate::jvmti::Jvmti;

const OBJECT: &str = "Ljava/lang/Object;";
const OBJECTS: &str = "[Ljava/lang/Object;";

pub struct Layout {
    /// A weak reference.
    pub class: Kept,
    pub name: String,
    pub treatment: Treatment,
    pub fields: Vec<Field>,
    /// Itself and its superclasses, without `Object`.
    pub classes: Vec<String>,
    pub is_handle: bool,
    /// An object of it may be one that the JDK knows by its identity.
    pub may_be_constant: bool,
}

pub struct Field {
    pub slot: Slot,
    /// With `super.` in front for each field that hides it.
    pub name: String,
    pub owner: String,
    pub descriptor: String,
    pub role: Role,
}

pub struct Layouts {
    jvmti: Jvmti,
    omit: Vec<String>,
    /// These two go by identity hash.
    known: FxHashMap<i32, Vec<&'static Layout>>,
    constants: FxHashMap<i32, Vec<(Kept, [Name; 3])>>,
}

impl Layouts {
    pub fn new(jvmti: Jvmti, jni: Jni, omit: Vec<String>) -> Self {
        let mut layouts =
            Self { jvmti, omit, known: FxHashMap::default(), constants: FxHashMap::default() };
        // Its sentinel lies in the objects of other classes.
        if let Some(class) = jni.class("java/util/ImmutableCollections") {
            layouts.add_constants(jni, class, &jvmti.fields(class).unwrap_or_default());
        }
        for name in ["out", "err"] {
            let place = ["java.lang.System", name, "Ljava/io/PrintStream;"];
            let stream = jni.static_object("java/lang/System", name, place[2]);
            stream.into_iter().for_each(|it| layouts.add_constant(jni, it, place.map(Name::from)));
        }
        layouts
    }

    pub fn of_object(&mut self, jni: Jni, object: jobject) -> Option<&'static Layout> {
        let class = jni.class_of(object)?;
        let layout = self.of(jni, class);
        jni.release(class);
        layout
    }

    pub fn of(&mut self, jni: Jni, class: jobject) -> Option<&'static Layout> {
        let hash = self.jvmti.hash(class);
        let mut alike = self.known.get(&hash).into_iter().flatten();
        if let Some(layout) = alike.find(|it| jni.is_same(it.class.get(), class)) {
            return Some(layout);
        }
        let layout = &*Box::leak(Box::new(jni.in_frame(|| self.survey(jni, class))??));
        self.known.entry(hash).or_default().push(layout);
        Some(layout)
    }

    /// The static field that holds it.
    pub fn constant(&self, jni: Jni, object: jobject, hash: i32) -> Option<[Name; 3]> {
        let mut alike = self.constants.get(&hash)?.iter();
        alike.find(|(known, _)| jni.is_same(known.get(), object)).map(|(_, place)| place.clone())
    }

    fn survey(&mut self, jni: Jni, class: jobject) -> Option<Layout> {
        let jvmti = self.jvmti;
        let mut types: Vec<_> =
            std::iter::successors(Some(class), |it| jni.superclass(*it)).collect();
        let declared = types.iter().map(|it| jvmti.fields(*it)).collect::<Option<Vec<_>>>()?;
        let mut next = 0;
        while let Some(known) = types.get(next) {
            let interfaces = jvmti.interfaces(*known).into_iter();
            let new: Vec<_> = interfaces
                .filter(|it| !types.iter().any(|other| jni.is_same(*it, *other)))
                .collect();
            types.extend(new);
            next += 1;
        }
        let ancestors = types.iter().map(|it| jvmti.java_name(*it)).collect::<Option<Vec<_>>>()?;
        let own = ancestors
            .iter()
            .zip(&declared)
            .flat_map(|(owner, all)| all.iter().map(move |it| (owner, it)));
        let own: Vec<_> = own.filter(|(_, field)| !field.slot.is_static).collect();
        let is_frozen = |(owner, field): &(&String, &Declared)| {
            is_jdks(owner) || field.is_final && is_value(&field.descriptor)
        };
        let known = Class {
            ancestors: &ancestors,
            is_enum: ancestors.iter().any(|it| it == "java.lang.Enum"),
            has_fields: !own.is_empty(),
            is_frozen: own.iter().all(is_frozen),
        };
        for ((owner, name), fields) in types.iter().zip(&ancestors).zip(&declared) {
            if known.is_enum || is_jdks(name) {
                self.add_constants(jni, *owner, fields);
            }
        }
        let mut fields = Vec::new();
        for (position, (owner, field)) in own.iter().enumerate() {
            let hiders = own[..position].iter().filter(|it| it.1.name == field.name).count();
            fields.push(Field {
                slot: field.slot,
                name: "super.".repeat(hiders) + &field.name,
                owner: owner.to_string(),
                descriptor: field.descriptor.clone(),
                role: known.role(owner, &field.name, &field.descriptor, &self.omit),
            });
        }
        fields.retain(|field| field.role != Role::Dropped);
        fields.sort_by_key(|field| field.role);
        let (name, treatment) = (ancestors[0].clone(), known.treatment(&self.omit));
        Some(Layout {
            class: jni.keep_weakly(class),
            may_be_constant: match treatment {
                Treatment::Copied => is_jdks(&name),
                Treatment::Elements | Treatment::Shared => true,
                _ => false,
            },
            classes: ancestors[..declared.len() - 1].to_vec(),
            is_handle: known.is_handle(),
            name,
            treatment,
            fields,
        })
    }

    /// The JDK's static fields have no copies, so its code would not know a copy of `HashSet.PRESENT`.
    fn add_constants(&mut self, jni: Jni, class: jobject, fields: &[Declared]) -> Option<()> {
        let name = self.jvmti.java_name(class)?;
        let own = format!("L{};", name.replace('.', "/"));
        for field in fields.iter().filter(|it| it.slot.is_static && it.is_final) {
            if [OBJECT, OBJECTS, &own].contains(&&*field.descriptor) {
                let value = jni.object(class, field.slot);
                if !value.is_null() && (field.descriptor != OBJECTS || jni.length(value) == 0) {
                    self.add_constant(
                        jni,
                        value,
                        [&name, &field.name, &field.descriptor].map(|it| it.clone().into()),
                    );
                }
            }
        }
        Some(())
    }

    fn add_constant(&mut self, jni: Jni, object: jobject, place: [Name; 3]) {
        let hash = self.jvmti.hash(object);
        if self.constant(jni, object, hash).is_none() {
            self.constants.entry(hash).or_default().push((jni.keep_weakly(object), place));
        }
    }
}
