//! The methods that call the `Hooks.java` of in-vivo tests.

use pawmark_classfile::Call::{After, Before, Instead, Returns};
use pawmark_classfile::{Call, Hook};

pub const HELPERS: &str = "java/pawmark/invivo/Hooks";

const LEAVES: Call = After("leaves", &[]);
const SHARES: &[Call] = &[Before("shares", &[]), LEAVES];
const LOADS: &[Call] = &[Before("loads", &[0]), LEAVES];
const EXITS: &[Call] = &[Before("exits", &[])];
const HANDS_OVER: &[Call] = &[Before("handsOver", &[])];
const CONFIGURES: &[Call] = &[Before("configures", &[])];
const STEERS: &[Call] = &[Before("steers", &[0])];
const LISTS: Call = Before("listsConstants", &[0]);

/// A class, some of its methods, and what they call. At least one of the methods must be there.
type Group = (&'static str, &'static [&'static str], &'static [Call]);

#[rustfmt::skip]
const IN_ANY_CLASS: &[Group] = &[
    ("", &["<clinit>"], &[Before("initialises", &[Call::CLASS]), LEAVES]),
    ("", &["loadClass(Ljava/lang/String;", "getResource(Ljava/lang/String;)Ljava/net/URL;", "getResources(Ljava/lang/String;)Ljava/util/Enumeration;"], LOADS),
];

#[rustfmt::skip]
const IN_THE_JDK: &[Group] = &[
    // Work whose result production shares
    ("java/lang/invoke/MethodHandleNatives", &["linkCallSite(", "linkDynamicConstant(", "linkMethodHandleConstant("], SHARES),
    ("java/util/zip/ZipFile$Source", &["readAt(", "readFullyAt("], SHARES),
    ("java/net/URLClassLoader", &["getResourceAsStream("], SHARES),
    ("java/lang/VirtualThread", &["unpark("], SHARES),
    ("java/lang/Enum$EnumDesc", &["resolveConstantDesc("], SHARES),
    ("sun/reflect/annotation/AnnotationParser", &["parseEnumValue("], SHARES),

    // Effects
    ("java/lang/Runtime", &["exit(", "halt("], EXITS),
    ("java/lang/Runtime", &["addShutdownHook(", "removeShutdownHook(", "load0(", "loadLibrary0("], CONFIGURES),
    ("jdk/internal/misc/Signal", &["handle(", "raise("], CONFIGURES),
    ("java/lang/System", &["setIn(", "setOut(", "setErr(", "setPropert", "clearProperty(", "setSecurityManager("], CONFIGURES),
    ("java/lang/System", &["gc()"], &[Instead("isTesting", &[])]),
    ("java/util/Locale", &["setDefault("], CONFIGURES),
    ("java/util/TimeZone", &["setDefault("], CONFIGURES),
    ("java/lang/ProcessBuilder", &["start("], &[Before("spawns", &[])]),
    ("java/net/InetAddress", &["getAddressesFromNameService("], &[Before("resolves", &[])]),
    ("java/io/PrintStream", &["write(", "writeln(", "newLine(", "flush(", "close("], &[Instead("prints", &[0])]),
    ("java/io/FileDescriptor", &["attach(", "closeAll("], &[Before("takes", &[0])]),
    ("java/util/logging/Logger", &["log(Ljava/util/logging/LogRecord;)"], &[Instead("isTesting", &[])]),

    // Other threads
    ("java/lang/Thread", &["interrupt()", "setName(", "setPriority(", "setUncaught", "setContextClassLoader(", "stop(", "suspend("], STEERS),
    ("java/lang/Thread", &["setDefaultUncaught"], CONFIGURES),
    ("java/lang/VirtualThread", &["interrupt()"], STEERS),
    ("java/lang/VirtualThread", &["start("], HANDS_OVER),
    ("java/util/Timer", &["sched("], HANDS_OVER),
    ("java/util/concurrent/ThreadPoolExecutor", &["execute("], HANDS_OVER),
    ("java/util/concurrent/ScheduledThreadPoolExecutor", &["delayedExecute("], HANDS_OVER),
    ("java/util/concurrent/ForkJoinPool", &["execute(", "submit", "invoke", "schedule", "lazySubmit(", "externalSubmit(", "await"], HANDS_OVER),
    ("java/util/concurrent/ForkJoinTask", &["fork(", "helpQuiesce("], HANDS_OVER),
    ("java/lang/ref/Cleaner", &["register("], &[Before("cleans", &[2])]),
    ("java/lang/ref/Finalizer", &["register("], &[Instead("finalizes", &[0])]),

    // Other ways to production's objects
    ("java/lang/reflect/Field", &["get(Ljava/lang/Object;)"], &[Returns("fieldGives", &[0], "java/lang/Object")]),
    (
        "java/lang/reflect/Field",
        &["set(", "setBoolean(", "setByte(", "setChar(", "setShort(", "setInt(", "setLong(", "setFloat(", "setDouble("],
        &[Before("setsField", &[0])],
    ),
    ("java/lang/Class", &["getEnumConstantsShared("], &[LISTS, Returns("givesConstants", &[], "[Ljava/lang/Object;")]),
    ("java/lang/Class", &["enumConstantDirectory("], &[LISTS, Returns("givesConstants", &[], "java/util/Map")]),
    ("sun/reflect/annotation/AnnotationInvocationHandler", &["invoke("], &[Returns("annotationGives", &[], "java/lang/Object")]),
    ("java/lang/runtime/SwitchBootstraps$ResolvedEnumLabels", &["test(Ljava/lang/Integer;"], &[Before("switchesOn", &[2])]),
    ("java/lang/Throwable", &["<init>("], &[Before("raises", &[])]),
];

/// These were loaded before the agent could change them.
pub fn is_caught_up(class: &str) -> bool {
    class == "java/lang/ClassLoader" || IN_THE_JDK.iter().any(|group| group.0 == class)
}

/// `Ok(None)` if it has no such method.
pub fn apply(class: &str, bytes: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let groups: Vec<&Group> =
        IN_THE_JDK.iter().filter(|group| group.0 == class).chain(IN_ANY_CLASS).collect();
    let each = |(class, methods, calls): &&'static Group| {
        methods.iter().map(|method| Hook { class, method, calls })
    };
    let hooks: Vec<Hook> = groups.iter().flat_map(each).collect();
    let hooked = pawmark_classfile::hook(bytes, HELPERS, &hooks.iter().collect::<Vec<_>>());
    let (bytes, found) = hooked.map_err(|refusal| refusal.to_string())?;
    let mut rest = &found[..];
    for (class, methods, _) in groups {
        if !rest.split_off(..methods.len()).is_some_and(|own| own.contains(&true))
            && !class.is_empty()
        {
            return Err("this version of it is not supported".into());
        }
    }
    Ok(found.contains(&true).then_some(bytes))
}
