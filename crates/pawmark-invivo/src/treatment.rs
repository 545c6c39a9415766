//! How the objects of a class, and each of their fields, get into a test's copy of the state.

use pawmark_core::text;

use crate::state::is_jdks;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Copied,
    Elements,
    /// With the bytes of an element.
    Primitives(usize),
    /// It is copied together with its native memory. With the bytes of an element.
    Buffer(usize),
    Hollow,
    /// These four are production's own objects.
    Text,
    Boxed,
    Type,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A reference's queue, which must never be null once it has a referent, and so comes first.
    Queue,
    Plain,
    /// It stays null or zero.
    Dropped,
    /// Its object is hollow.
    Omitted,
    Logger,
    /// The thread that holds a lock.
    Owner,
    /// A lock is held while any of these bits is set, or any at all while it has no owner yet.
    Holds(i64),
    /// It gets a number that no file has.
    Descriptor,
    /// These two lead to a direct buffer's memory.
    Attachment,
    Address,
}

/// They cannot change, or are the JVM's own.
#[rustfmt::skip]
const SHARED: &[&str] = &[
    "java.lang.ClassLoader", "java.lang.Module", "java.lang.ModuleLayer", "java.lang.Package", "java.lang.StackFrameInfo",
    "java.lang.invoke.*", "java.lang.reflect.AccessibleObject", "java.nio.charset.Charset", "java.nio.file.FileSystem",
    "java.nio.file.spi.FileSystemProvider", "java.security.AccessControlContext", "java.security.ProtectionDomain",
    "java.security.Provider", "java.util.Currency", "java.util.ResourceBundle", "java.util.logging.Logger", "jdk.internal.reflect.*",
    "sun.reflect.generics.*",
];

/// They stand for something outside the heap, or lead to the whole application.
#[rustfmt::skip]
const HANDLES: &[&str] = &[
    "java.lang.Process", "java.lang.Thread", "java.lang.ThreadGroup", "java.lang.ref.Cleaner", "java.lang.ref.FinalReference",
    "java.lang.ref.PhantomReference", "java.net.DatagramSocket", "java.net.ServerSocket", "java.net.Socket",
    "java.net.SocketImpl", "java.net.http.HttpClient", "java.nio.channels.AsynchronousChannel",
    "java.nio.channels.AsynchronousChannelGroup", "java.nio.channels.Selector", "java.nio.channels.spi.AbstractInterruptibleChannel",
    "java.nio.file.WatchService", "java.util.Timer", "java.util.concurrent.ForkJoinPool",
    "java.util.concurrent.ThreadPerTaskExecutor", "java.util.concurrent.ThreadPoolExecutor", "java.util.zip.Deflater",
    "java.util.zip.Inflater", "java.util.zip.ZipFile", "jdk.internal.foreign.MemorySessionImpl",
    "jdk.internal.foreign.NativeMemorySegmentImpl", "sun.nio.ch.NativeThreadSet", "sun.nio.fs.UnixDirectoryStream",
];

#[rustfmt::skip]
const INFRASTRUCTURE: &[&str] = &[
    "*.persistence.EntityManager", "*.persistence.EntityManagerFactory", "io.netty.buffer.*Direct*", "java.sql.Connection",
    "java.sql.ResultSet", "java.sql.Statement", "javax.sql.DataSource", "org.springframework.beans.factory.BeanFactory",
    "*.persistence.metamodel.*", "org.springframework.data.repository.Repository", "org.springframework.transaction.TransactionManager",
];

#[rustfmt::skip]
const LOGGERS: &[&str] = &[
    "Lorg/slf4j/Logger;", "Lorg/apache/commons/logging/Log;", "Lorg/apache/logging/log4j/Logger;", "Lorg/apache/juli/logging/Log;",
    "Lio/netty/util/internal/logging/InternalLogger;", "Ljava/lang/System$Logger;",
];

/// They belong to the collector or to the JVM, or list production's waiting threads.
#[rustfmt::skip]
const DROPPED: &[&str] = &[
    "java.io.FileDescriptor.cleanup", "java.lang.Throwable.backtrace", "java.lang.Throwable.depth",
    "java.lang.ref.Reference.discovered", "java.lang.ref.Reference.next", "java.lang.ref.ReferenceQueue.head",
    "java.nio.Buffer.segment", "java.nio.Direct*.cleaner", "java.nio.MappedByteBuffer.fd",
    "java.util.concurrent.locks.*.head", "java.util.concurrent.locks.*.tail", "java.util.concurrent.locks.*Waiter",
];

const BOXES: [&str; 8] =
    ["Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double"];

/// What is known of a class without running any of it.
pub struct Class<'jvm> {
    /// Itself first, and then its superclasses and all their interfaces.
    pub ancestors: &'jvm [String],
    pub is_enum: bool,
    pub has_fields: bool,
    /// Each of its fields is final, and holds a value that cannot change.
    pub is_frozen: bool,
}

impl Class<'_> {
    fn is_a(&self, patterns: &[impl AsRef<str>]) -> bool {
        self.ancestors.iter().any(|it| text::matches_any(patterns, it))
    }

    /// `omit` has the user's patterns.
    pub fn treatment(&self, omit: &[String]) -> Treatment {
        let name = self.ancestors[0].as_str();
        let is_stateless = !self.has_fields && (is_jdks(name) || name.contains("$$Lambda"));
        match name {
            "[Z" | "[B" => Treatment::Primitives(1),
            "[C" | "[S" => Treatment::Primitives(2),
            "[I" | "[F" => Treatment::Primitives(4),
            "[J" | "[D" => Treatment::Primitives(8),
            _ if name.starts_with('[') => Treatment::Elements,
            "java.lang.String" => Treatment::Text,
            "java.lang.Class" => Treatment::Type,
            // One may be a lock, and the other is the key to production's values.
            "java.lang.Object" | "java.lang.ClassValue$Identity" => Treatment::Copied,
            _ if name.strip_prefix("java.lang.").is_some_and(|it| BOXES.contains(&it)) => {
                Treatment::Boxed
            }
            _ if self.is_enum && (self.is_frozen || is_jdks(name)) => Treatment::Shared,
            _ if is_stateless || self.is_a(SHARED) => Treatment::Shared,
            _ if self.is_a(INFRASTRUCTURE) || self.is_a(omit) => Treatment::Hollow,
            _ if is_jdks(name) && self.is_handle() => Treatment::Hollow,
            _ if self.is_a(&["sun.nio.ch.DirectBuffer"]) => {
                let sizes = [
                    ("Char", 2),
                    ("Short", 2),
                    ("Int", 4),
                    ("Float", 4),
                    ("Long", 8),
                    ("Double", 8),
                ];
                Treatment::Buffer(sizes.iter().find(|it| name.contains(it.0)).map_or(1, |it| it.1))
            }
            _ => Treatment::Copied,
        }
    }

    /// An application's subclass of one keeps its own fields.
    pub fn is_handle(&self) -> bool {
        self.is_a(HANDLES)
    }

    pub fn role(&self, owner: &str, field: &str, descriptor: &str, omit: &[String]) -> Role {
        let whole = format!("{owner}.{field}");
        let is_lock = |kind: &str| self.is_a(&[format!("java.util.concurrent.locks.{kind}")]);
        let is_direct = || self.is_a(&["sun.nio.ch.DirectBuffer"]);
        match (owner, field) {
            _ if !is_jdks(owner) => role_of_own(&whole, descriptor, omit),
            _ if self.is_handle() || text::matches_any(DROPPED, &whole) => Role::Dropped,
            ("java.lang.ref.Reference", "queue") => Role::Queue,
            ("java.io.FileDescriptor", "fd") => Role::Descriptor,
            (_, "exclusiveOwnerThread") => Role::Owner,
            (_, "state") if is_lock("StampedLock") => Role::Holds(0xff),
            (_, "state") if is_lock("ReentrantLock$Sync") => Role::Holds(0),
            // The upper half counts the readers.
            (_, "state") if is_lock("ReentrantReadWriteLock$Sync") => {
                Role::Holds(if descriptor == "I" { !0xffff } else { !0xffff_ffff })
            }
            (_, "att") if is_direct() => Role::Attachment,
            (_, "address") if is_direct() => Role::Address,
            _ => Role::Plain,
        }
    }
}

/// Whether a field of this type holds what cannot change.
pub fn is_value(descriptor: &str) -> bool {
    let classes = [
        "Ljava/lang/String;",
        "Ljava/lang/Class;",
        "Ljava/math/*",
        "Ljava/time/*",
        "Ljava/util/Currency;",
        "Ljava/util/Locale;",
        "Ljava/util/UUID;",
        "Ljava/util/regex/Pattern;",
    ];
    let boxed = descriptor.strip_prefix("Ljava/lang/").and_then(|it| it.strip_suffix(';'));
    descriptor.len() == 1
        || boxed.is_some_and(|it| BOXES.contains(&it))
        || text::matches_any(&classes, descriptor)
}

/// Of a field that is not the JDK's. `field` has its class in front.
pub fn role_of_own(field: &str, descriptor: &str, omit: &[String]) -> Role {
    match descriptor {
        _ if LOGGERS.contains(&descriptor) => Role::Logger,
        _ if descriptor.starts_with('L') && text::matches_any(omit, field) => Role::Omitted,
        _ => Role::Plain,
    }
}
