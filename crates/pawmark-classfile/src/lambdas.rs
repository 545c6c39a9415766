//! What the class that the JVM makes for a lambda calls.

use crate::pool::{INTERFACE_METHOD, METHOD, Pool, Reference, decode};
use crate::reader::Reader;

/// From the constant pool of such a class, after its count: the owner, the name and the descriptor.
pub fn lambda_target(pool: &[u8]) -> Option<[String; 3]> {
    let pool = Pool::read(&mut Reader::new(pool)).ok()?;
    let is_method = |index: &u16| matches!(pool.entry(*index), Ok((METHOD | INTERFACE_METHOD, _)));
    let methods =
        (1..pool.count() as u16).filter(is_method).filter_map(|it| pool.reference(it).ok());
    let methods: Vec<_> = methods.filter(|it| !is_scaffolding(it)).collect();
    let target = methods.iter().find(|it| !is_boxing(it)).or(methods.first())?;
    Some([target.owner, target.name, target.descriptor].map(|it| decode(it).into()))
}

fn is_scaffolding(method: &Reference) -> bool {
    let owner = decode(method.owner);
    owner.starts_with("java/lang/invoke/")
        || owner == "java/io/NotSerializableException"
        || method.name == b"<init>" && (owner == "java/lang/Object" || owner.contains("$$Lambda"))
}

fn is_boxing(method: &Reference) -> bool {
    let boxes = matches!(method.descriptor, [b'(', _, b')', ..]) && method.name == b"valueOf";
    let unboxes = matches!(method.descriptor, [b'(', b')', _]) && method.name.ends_with(b"Value");
    (boxes || unboxes)
        && method.owner.starts_with(b"java/lang/")
        && method.owner != b"java/lang/String"
}
