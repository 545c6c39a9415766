//! The methods of `Native.java`.

use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr::null_mut;

use jni_simple::{jint, jlong, jobject};
use pawmark_report::{Hits, Kind, Message};

use super::Service;
use crate::agent::lock;
use crate::guard::Guarded;
use crate::jni::{Jni, Native};

/// As in `Native.java` and `Flow.java`.
const NO_SITE: jint = -1;
const NO_KEEPER: jint = 0;

/// These hold no inputs, and have ever new paths.
const SYSTEM_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

#[rustfmt::skip]
pub fn of(class: &str) -> Vec<Native> {
    type Code = *const c_void;
    match class {
        "java/pawmark/service/Native" => vec![
            (c"file", c"(Ljava/lang/String;Z)I", file as Code),
            (c"followsBaggage", c"()V", follows_baggage as Code),
            (c"isExporting", c"()Z", is_exporting as Code),
            (c"lose", c"(Ljava/lang/String;)V", lose as Code),
            (c"now", c"()J", now as Code),
            (c"report", c"(Ljava/lang/String;IZJ[I)V", report as Code),
            (c"resource", c"(Ljava/lang/String;Ljava/lang/String;)I", resource as Code),
            (c"send", c"()Z", send as Code),
            (c"socket", c"(Ljava/lang/Object;Ljava/lang/String;)Ljava/net/Socket;", socket as Code),
        ],
        _ => Vec::new(),
    }
}

extern "system" fn file(jni: Jni, _: jobject, path: jobject, is_written: bool) -> jint {
    let site = Service::guarded(None, |service| {
        let path: PathBuf = service.folder.join(jni.text(path)?).components().collect();
        let is_system = SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
        let path = path.to_str().filter(|it| !is_system && !service.ownership.is_in_jdk(it))?;
        service.site_of(if is_written { Kind::Write } else { Kind::Read }, path)
    });
    site.map_or(NO_SITE, |site| site as jint)
}

extern "system" fn resource(jni: Jni, _: jobject, archive: jobject, name: jobject) -> jint {
    let site = Service::guarded(None, |service| {
        let is_jdks = jni.text(archive).is_some_and(|it| service.ownership.is_in_jdk(&it));
        let name = jni.text(name).filter(|_| !is_jdks)?;
        service.site_of(Kind::Read, name.trim_start_matches('/'))
    });
    site.map_or(NO_SITE, |site| site as jint)
}

extern "system" fn socket(jni: Jni, _: jobject, stream: jobject, field: jobject) -> jobject {
    let socket = |_| jni.field(stream, &jni.text(field)?, "Ljava/net/Socket;");
    Service::guarded(None, socket).unwrap_or(null_mut())
}

extern "system" fn is_exporting(jni: Jni, _: jobject) -> bool {
    Service::guarded(false, |service| service.exporters.are_on_stack(service.jvmti, jni))
}

extern "system" fn follows_baggage(_: Jni, _: jobject) {
    Service::guarded((), |service| lock(&service.outbox).add(&Message::Baggage));
}

extern "system" fn lose(jni: Jni, _: jobject, why: jobject) {
    Service::guarded((), |service| service.lose(&jni.text(why).unwrap_or_default()));
}

extern "system" fn now(_: Jni, _: jobject) -> jlong {
    pawmark_report::now()
}

extern "system" fn report(
    jni: Jni,
    _: jobject,
    test: jobject,
    keeper: jint,
    lasting: bool,
    from: jlong,
    sites: jobject,
) {
    Service::guarded((), |service| {
        let (to, test, sites) = (pawmark_report::now(), jni.text(test), jni.numbers(sites));
        let keeper = Some(keeper).filter(|it| *it != NO_KEEPER);
        let untold: Vec<Message> = {
            let mut known = lock(&service.sites);
            let tell =
                |it: &jint| Some(Message::Site(it.to_string(), known.take_untold(*it as u32)?));
            sites.iter().chain(&keeper).filter_map(tell).collect()
        };
        let (keeper, sites) =
            (keeper.map(|it| it.to_string()), sites.iter().map(jint::to_string).collect());
        let mut outbox = lock(&service.outbox);
        untold.iter().for_each(|site| outbox.add(site));
        outbox.add(&Message::Hits(Hits { test, keeper, lasting, from, to, sites }));
    });
}

extern "system" fn send(_: Jni, _: jobject) -> bool {
    Service::guarded(true, |service| lock(&service.outbox).send())
}
