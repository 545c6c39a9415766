//! Prints the events of a command: `events ebpf|ptrace COMMAND...`. With `QUIET` set, counts them.

#[cfg(target_os = "linux")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    use pawmark_core::event::Action;
    use pawmark_trace::{Launch, TracerKind, privilege};

    let privileges = privilege::lower();
    let mut arguments = std::env::args_os().skip(1);
    let kind = match arguments.next().as_ref().and_then(|name| name.to_str()) {
        Some("ebpf") => TracerKind::Ebpf,
        Some("ptrace") => TracerKind::Ptrace,
        _ => return Err("usage: events ebpf|ptrace COMMAND...".into()),
    };
    let tracer = privileges.open(kind)?;
    privileges.renounce();
    let launch = Launch { command: arguments.collect(), environment: privileges.environment() };
    let mut trace = tracer.start(&launch)?;

    let quiet = std::env::var_os("QUIET").is_some();
    let (mut events, mut losses) = (0, 0);
    loop {
        poll(&mut [PollFd::new(trace.ready(), PollFlags::POLLIN)], PollTimeout::NONE)?;
        let status = trace.status()?;
        trace.drain(&mut |event| {
            events += 1;
            losses += u64::from(matches!(event.action, Action::Lost(_)));
            if !quiet {
                eprintln!("{event:?}");
            }
        });
        if let Some(status) = status {
            eprintln!("{events} events, {losses} losses, {status}");
            return Ok(());
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("This example needs Linux.");
}
