//! The Linux tracers. Both capture what [`table`] asks for as a [`record`], a [`feed`] carries the
//! records to the caller, and [`decode`] turns them into events.

mod command;
pub(crate) mod credentials;
pub(crate) mod decode;
mod ebpf;
mod feed;
mod ptrace;
mod record;
mod table;

use crate::{Tracer, TracerKind, Unavailable};

pub(crate) fn open(kind: TracerKind) -> Result<Box<dyn Tracer>, Unavailable> {
    Ok(match kind {
        TracerKind::Ebpf => Box::new(ebpf::EbpfTracer::open()?),
        TracerKind::Ptrace => Box::new(ptrace::PtraceTracer),
    })
}
