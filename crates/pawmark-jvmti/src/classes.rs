//! The event by which the JVM offers each class for change.

use std::ffi::{CStr, c_char, c_uchar};

use jni_simple::{JNIEnv, JVMTIEnv, jclass, jint, jobject};

use crate::jni::Jni;

pub struct Class<'jvm> {
    /// Empty if its loader has not said it.
    pub name: &'jvm [u8],
    pub bytes: &'jvm [u8],
    pub loader: jobject,
    pub domain: jobject,
    /// Otherwise an agent is changing it, as Mockito does, and it needs its probes again.
    pub is_new: bool,
}

pub trait Transformer {
    /// Returns the new bytes, in memory that the JVM will free, and their count.
    fn change(jni: Jni, class: &Class) -> Option<(*mut u8, usize)>;
}

pub extern "system" fn class_file_load<Mode: Transformer>(
    _: JVMTIEnv,
    jni: JNIEnv,
    redefined: jclass,
    loader: jobject,
    name: *const c_char,
    domain: jobject,
    length: jint,
    bytes: *const c_uchar,
    new_length: *mut jint,
    new_bytes: *mut *mut c_uchar,
) {
    // SAFETY: the JVM passes a string or null, and `length` bytes.
    let (name, bytes) = unsafe {
        let name = name.as_ref().map_or(c"", |name| CStr::from_ptr(name));
        (name.to_bytes(), std::slice::from_raw_parts(bytes, length as usize))
    };
    let class = Class { name, bytes, loader, domain, is_new: redefined.is_null() };
    if let Some((copy, count)) = Mode::change(Jni(jni), &class) {
        // SAFETY: both are the JVM's places for the result.
        unsafe { (*new_length, *new_bytes) = (count as jint, copy) };
    }
}
