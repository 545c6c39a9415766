//! The loaded probes, as a source of records.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{ffi, io, slice, thread};

use libbpf_rs::{AsRawLibbpf, Btf, ErrorKind, Link, Map, MapCore, Object, ObjectBuilder, Result};
use memmap2::MmapOptions;
use nix::sys::memfd::{MFdFlags, memfd_create};

use super::KERNEL_TYPES;
use super::excerpt::excerpt;
use super::settings::Settings;
use crate::linux::feed::Source;
use crate::linux::record::{Draft, kind};

/// libelf reads the object in place, so it must be aligned.
#[repr(C, align(8))]
struct Aligned<Bytes: ?Sized>(Bytes);

static OBJECT: &Aligned<[u8]> =
    &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/probes.bpf.o")));

/// The newer name first.
const RING_TRACEPOINTS: [&str; 2] = ["io_uring_submit_req", "io_uring_submit_sqe"];

/// The probes' global variables, in memory shared with the kernel.
#[repr(C)]
pub struct Counters {
    lost: AtomicU64,
    pub adopted: AtomicU64,
}

pub struct Probes {
    _links: Vec<Link>,
    ring: Ring,
    counters: NonNull<Counters>,
    losses_reported: u64,
    object: Object,
}

// SAFETY: libbpf's objects are not tied to a thread, and the pointers are owned by this value.
unsafe impl Send for Probes {}

impl Probes {
    pub fn load(secret: u64, ring_bytes: u32) -> Result<Self> {
        // Without an excerpt, libbpf searches the kernel's types itself.
        let (mut builder, types) = (ObjectBuilder::default(), file_of_types());
        let path = types.as_ref().map(|file| format!("/proc/self/fd/{}", file.as_raw_fd()));
        if let Some(path) = path.filter(|path| File::open(path).is_ok()) {
            builder.btf_custom_path(path)?;
        }
        let mut object = builder.open_memory(&OBJECT.0)?;
        for mut map in object.maps_mut() {
            if map.name() == "records" {
                map.set_max_entries(ring_bytes)?;
            } else if map.name().as_encoded_bytes().ends_with(b".rodata") {
                map.set_initial_value(bytemuck::bytes_of(&Settings::new(secret, ring_bytes)))?;
            }
        }
        let object = object.load()?;
        let ring = Ring::new(map_named(&object, "records")?.as_fd())?;
        let variables = map_named(&object, ".bss")?.as_libbpf_object();
        // SAFETY: the map is alive. Once it is loaded, libbpf returns its shared mapping.
        let counters = unsafe { libbpf_sys::bpf_map__initial_value(variables.as_ptr(), &mut 0) };
        let counters = NonNull::new(counters.cast()).ok_or_else(io::Error::last_os_error)?;
        Ok(Probes { _links: attach(&object)?, ring, counters, losses_reported: 0, object })
    }

    /// Valid for as long as this value lives.
    pub fn counters(&self) -> NonNull<Counters> {
        self.counters
    }

    /// Counts the records that did not fit, and the times that the kernel skipped a probe.
    fn losses(&self) -> u64 {
        let skipped = self.object.progs().map(|program| {
            let mut info = libbpf_sys::bpf_prog_info::default();
            let mut size = size_of_val(&info) as u32;
            let descriptor = program.as_fd().as_raw_fd();
            // SAFETY: `info` has the size given, and holds no pointers for the kernel to fill.
            unsafe { libbpf_sys::bpf_prog_get_info_by_fd(descriptor, &mut info, &mut size) };
            info.recursion_misses
        });
        // SAFETY: the mapping lives as long as `self.object`.
        skipped.sum::<u64>() + unsafe { self.counters.as_ref() }.lost.load(Ordering::Acquire)
    }
}

impl Source for Probes {
    fn alarm(&self) -> BorrowedFd<'_> {
        self.ring.map.as_fd()
    }

    fn gathering_time(&self) -> Duration {
        Duration::ZERO
    }

    fn collect(&mut self, records: &mut Vec<u8>) {
        let start = records.len();
        self.ring.consume(records);
        let losses = self.losses();
        if losses != self.losses_reported {
            self.losses_reported = losses;
            // The gap lies somewhere in this batch, so the report goes on both sides of it.
            let mut overflow = Vec::new();
            Draft::new(kind::OVERFLOW, 0, 0).write_to(&mut overflow);
            records.extend_from_slice(&overflow);
            records.splice(start..start, overflow);
        }
    }
}

pub fn own_types() -> Option<Vec<u8>> {
    let (types, mut size) = (Btf::from_raw("probes", &OBJECT.0).ok()??, 0);
    // SAFETY: libbpf returns null, or that many bytes, which live as long as `types`.
    unsafe {
        let bytes = libbpf_sys::btf__raw_data(types.as_libbpf_object().as_ptr(), &mut size);
        (!bytes.is_null()).then(|| slice::from_raw_parts(bytes.cast(), size as usize).to_vec())
    }
}

fn file_of_types() -> Option<File> {
    let (kernel, own) = (File::open(KERNEL_TYPES).ok()?, own_types()?);
    // SAFETY: the types of a running kernel never change.
    let types = match unsafe { MmapOptions::new().map_copy_read_only(&kernel) } {
        Ok(mapped) => excerpt(&mapped, &own)?,
        // Older kernels cannot map them.
        Err(_) => excerpt(&fs::read(KERNEL_TYPES).ok()?, &own)?,
    };
    let mut file = File::from(memfd_create("pawmark-types", MFdFlags::MFD_CLOEXEC).ok()?);
    file.write_all(&types).ok().map(|()| file)
}

fn map_named<'a>(object: &'a Object, suffix: &str) -> Result<Map<'a>> {
    let found = object.maps().find(|map| map.name().to_string_lossy().ends_with(suffix));
    Ok(found.ok_or_else(|| io::Error::other(format!("the probes have no map {suffix}")))?)
}

fn attach(object: &Object) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    for program in object.progs_mut() {
        if program.name() != "on_ring_submission" {
            links.push(program.attach()?);
            continue;
        }
        let [newer, older] = RING_TRACEPOINTS;
        match program.attach_raw_tracepoint(newer).or_else(|_| program.attach_raw_tracepoint(older))
        {
            Err(error) if error.kind() == ErrorKind::NotFound && !has_io_uring() => {}
            link => links.push(link?),
        }
    }
    Ok(links)
}

fn has_io_uring() -> bool {
    // SAFETY: the parameters are a null pointer, so the call can only fail.
    unsafe { libc::syscall(libc::SYS_io_uring_setup, 0, 0usize) };
    io::Error::last_os_error().raw_os_error() != Some(libc::ENOSYS)
}

/// libbpf's ring reader. libbpf-rs wraps it without the positions that `consume` needs.
struct Ring {
    reader: NonNull<libbpf_sys::ring_buffer>,
    /// Where the callback appends. It has an address of its own, which libbpf keeps.
    batch: NonNull<Vec<u8>>,
    map: OwnedFd,
}

impl Ring {
    fn new(map: BorrowedFd) -> io::Result<Self> {
        /// # Safety
        /// `batch` points to a `Vec<u8>` that nothing else uses, and `record` to `size` bytes.
        unsafe extern "C" fn append(
            batch: *mut ffi::c_void,
            record: *mut ffi::c_void,
            size: libbpf_sys::size_t,
        ) -> ffi::c_int {
            // SAFETY: libbpf passes the context given below, and a record of `size` bytes.
            unsafe {
                let record = slice::from_raw_parts(record.cast(), size as usize);
                (*batch.cast::<Vec<u8>>()).extend_from_slice(record);
            }
            0
        }
        let map = map.try_clone_to_owned()?;
        let batch = NonNull::from(Box::leak(Box::<Vec<u8>>::default()));
        // SAFETY: the map and the batch outlive the reader.
        let reader = unsafe {
            let context = batch.as_ptr().cast();
            libbpf_sys::ring_buffer__new(map.as_raw_fd(), Some(append), context, ptr::null())
        };
        Ok(Ring { reader: NonNull::new(reader).ok_or_else(io::Error::last_os_error)?, batch, map })
    }

    /// Reads up to where the producers are now. A record that another CPU is still writing hides
    /// the finished ones behind it, so that is waited for.
    fn consume(&mut self, records: &mut Vec<u8>) {
        // SAFETY: the reader is alive and has one ring. The batch is only used during these calls.
        unsafe {
            ptr::swap(self.batch.as_ptr(), records);
            let ring = libbpf_sys::ring_buffer__ring(self.reader.as_ptr(), 0);
            let end = libbpf_sys::ring__producer_pos(ring);
            while libbpf_sys::ring__consumer_pos(ring) < end {
                if libbpf_sys::ring__consume_n(ring, 256) == 0 {
                    thread::yield_now();
                }
            }
            ptr::swap(self.batch.as_ptr(), records);
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: both were allocated in `new`, and nothing uses them after this.
        unsafe {
            libbpf_sys::ring_buffer__free(self.reader.as_ptr());
            drop(Box::from_raw(self.batch.as_ptr()));
        }
    }
}
