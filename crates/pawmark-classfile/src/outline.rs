//! Divides a class into its shape and its methods.

use pawmark_core::classes::{ClassOutline, FieldName, Method, Role};
use pawmark_core::digest::Digest;

use crate::Result;
use crate::class::{Class, Member};
use crate::code::Code;
use crate::effects::{Effects, Field};
use crate::fingerprint::Speller;
use crate::pool::decode;

pub fn outline(bytes: &[u8]) -> Result<ClassOutline> {
    let class = Class::read(bytes)?;
    let mut speller = Speller::new(&class)?;
    let [header, members] = speller.shape()?;
    let (mut methods, mut lambdas) = (Vec::new(), Vec::new());
    for member in &class.methods {
        let mut method =
            Method { signature: member.signature(), role: role(member), ..Method::default() };
        if let Some(code) = member.code() {
            let code = Code::read(code, &class.pool)?;
            let Effects { reads, writes, fills, keeps } = Effects::of(&class, member, &code)?;
            method.fills = if keeps { Vec::new() } else { names(&fills) };
            (method.reads, method.writes) = (names(&reads), names(&writes));
            method.line = code.first_line().map(u32::from);
            speller.code(&code)?;
        }
        // A lambda is no part of the shape, which has these for the others.
        speller.bytes.extend(member.access.to_be_bytes());
        speller.text(member.descriptor);
        let spelled = speller.finish();
        (method.digest, method.mentions) = (spelled.digest, spelled.mentions);
        method.unit = if member.is_lambda() { String::new() } else { member.signature() };
        methods.push(method);
        lambdas.push(spelled.lambdas);
    }
    name_lambdas(&mut methods, &lambdas);
    Ok(ClassOutline {
        shape: Digest::of_parts([header.digest.0, members.digest.0]),
        supertypes: class.supertypes.iter().map(|name| decode(name).into()).collect(),
        mentions: header.mentions,
        member_mentions: members.mentions,
        fields: class.fields.iter().map(|field| decode(field.name).into()).collect(),
        methods,
    })
}

fn role(method: &Member) -> Role {
    match () {
        _ if method.is_initialiser() => Role::Initialiser,
        _ if method.is_constructor() => Role::Constructor,
        _ if method.is_static() => Role::Static,
        _ => Role::Instance,
    }
}

fn names(fields: &[Field]) -> Vec<FieldName> {
    let name = |Field { reference, is_static }: &Field| FieldName {
        owner: decode(reference.owner).into(),
        name: decode(reference.name).into(),
        is_static: *is_static,
    };
    fields.iter().map(name).collect()
}

/// Names each lambda by its place in the first method that makes it, as in `gross(I)I$0`.
fn name_lambdas(methods: &mut [Method], made: &[Vec<usize>]) {
    let mut makers: Vec<usize> =
        (0..methods.len()).filter(|at| !methods[*at].unit.is_empty()).collect();
    makers.sort_by(|one, other| methods[*other].unit.cmp(&methods[*one].unit));
    while let Some(maker) = makers.pop() {
        for (number, lambda) in made[maker].iter().copied().enumerate() {
            if methods[lambda].unit.is_empty() {
                methods[lambda].unit = format!("{}${number}", methods[maker].unit);
                methods[lambda].maker = Some(maker);
                makers.push(lambda);
            }
            // Methods can share a lambda, so each must say which it makes.
            let parts = [&methods[maker].digest.0, methods[lambda].unit.as_bytes()];
            methods[maker].digest = Digest::of_parts(parts);
        }
    }
    for method in methods.iter_mut().filter(|method| method.unit.is_empty()) {
        method.unit = method.signature.clone();
    }
}
