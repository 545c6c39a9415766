//! The eBPF tracer: tracepoint programs that follow the command's tree inside the kernel.

mod excerpt;
mod probes;
mod settings;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicPtr, Ordering};

use self::probes::Probes;
use self::settings::GREETING_SYSCALL;
use super::command;
use super::feed::Feed;
use crate::{Launch, StartError, Trace, Tracer, TracerKind, Unavailable};

const KERNEL_TYPES: &str = "/sys/kernel/btf/vmlinux";

const USE_PTRACE: &str = "`--tracer ptrace` needs no privileges.";

const RING_VARIABLE: &str = "PAWMARK_RING_KIB";
const USUAL_RING_KIB: u32 = 8 << 10;
const MAX_RING_KIB: u32 = 1 << 20;

pub struct EbpfTracer {
    probes: Probes,
    /// The probes adopt the one process that presents this.
    secret: u64,
}

impl EbpfTracer {
    pub fn open() -> Result<Self, Unavailable> {
        if !Path::new(KERNEL_TYPES).exists() {
            return Err(Unavailable {
                cause: format!("the kernel has no type information at {KERNEL_TYPES}"),
                fix: format!("Use a kernel built with CONFIG_DEBUG_INFO_BTF. {USE_PTRACE}"),
            });
        }
        if !super::credentials::may_trace_with_ebpf() {
            return Err(not_permitted(
                "eBPF needs the capabilities CAP_BPF and CAP_PERFMON".into(),
            ));
        }
        if std::env::var_os("PAWMARK_LIBBPF_LOG").is_none() {
            libbpf_rs::set_print(None);
        }
        let mut secret = [0; 8];
        File::open("/dev/urandom")
            .and_then(|mut random| random.read_exact(&mut secret))
            .map_err(cannot_start)?;
        let secret = u64::from_ne_bytes(secret);
        let probes = Probes::load(secret, ring_bytes()?).map_err(cannot_load)?;
        Ok(EbpfTracer { probes, secret })
    }
}

impl Tracer for EbpfTracer {
    fn kind(&self) -> TracerKind {
        TracerKind::Ebpf
    }

    fn start(self: Box<Self>, launch: &Launch) -> Result<Box<dyn Trace>, StartError> {
        let EbpfTracer { probes, secret } = *self;
        let inherited = command::inherited_descriptors().map_err(cannot_start)?;
        let counters = AtomicPtr::new(probes.counters().as_ptr());
        let feed = Feed::new(probes).map_err(cannot_start)?;
        let greet = move || {
            // Backwards, so that a file with several numbers is known by its lowest.
            for descriptor in inherited.iter().rev().map(|file| file.descriptor).chain([-1]) {
                // SAFETY: the syscall ignores its arguments.
                unsafe { libc::syscall(GREETING_SYSCALL, secret, i64::from(descriptor)) };
            }
            // SAFETY: the feed keeps the mapping alive across the fork, and the child shares it.
            let counters = unsafe { &*counters.load(Ordering::Relaxed) };
            match counters.adopted.load(Ordering::Acquire) {
                0 => Err(io::Error::from_raw_os_error(libc::ESRCH)),
                _ => Ok(()),
            }
        };
        // SAFETY: `greet` only makes syscalls and reads memory.
        let child = unsafe { command::spawn(launch, greet, cannot_start) }?;
        Ok(feed.follow(child))
    }
}

/// libbpf rounds it up to a power of two pages.
fn ring_bytes() -> Result<u32, Unavailable> {
    let Some(given) = std::env::var_os(RING_VARIABLE).filter(|it| !it.is_empty()) else {
        return Ok(USUAL_RING_KIB << 10);
    };
    let size = given.to_str().and_then(|it| it.trim().parse().ok());
    size.filter(|it| (1..=MAX_RING_KIB).contains(it)).map(|it: u32| it << 10).ok_or_else(|| {
        Unavailable {
            cause: format!("{RING_VARIABLE} is {given:?}, which is no size for the eBPF buffer"),
            fix: format!("Give a number from 1 to {MAX_RING_KIB}, or unset it."),
        }
    })
}

fn not_permitted(cause: String) -> Unavailable {
    let program = std::env::current_exe().unwrap_or_else(|_| "pawmark".into());
    let fix = format!(
        "Run Pawmark with sudo, or grant the capabilities once: \
         `sudo setcap cap_bpf,cap_perfmon=p {}`. A container must be given both by its host, and \
         they have no effect in a user namespace. {USE_PTRACE}",
        program.display()
    );
    Unavailable { cause, fix }
}

fn cannot_load(error: libbpf_rs::Error) -> Unavailable {
    let cause = format!("the kernel refused the eBPF probes: {error:#}");
    if error.kind() == libbpf_rs::ErrorKind::PermissionDenied {
        return not_permitted(cause);
    }
    let fix =
        format!("Use Linux 6.1 or later. PAWMARK_LIBBPF_LOG=1 shows the details. {USE_PTRACE}");
    Unavailable { cause, fix }
}

fn cannot_start(error: io::Error) -> Unavailable {
    Unavailable {
        cause: format!("the eBPF tracer could not follow the command: {error}"),
        fix: format!("Check that /proc and /dev are mounted, and `ulimit -n -u`. {USE_PTRACE}"),
    }
}
