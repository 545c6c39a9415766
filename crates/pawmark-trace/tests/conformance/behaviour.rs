//! What the tracers promise besides events: statuses, losses, survivors and interference.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{PermissionsExt, chown};
use std::process::Stdio;

use libtest_mimic::Trial;

use super::driver;
use super::stage::{CannotRun, NOBODY, Setup, Stage, Verdict, need_root, trial};

type Case = fn(Setup) -> Verdict;

pub fn trials() -> Vec<Trial> {
    let cases: [(&str, Case); 8] = [
        ("command_is_a_direct_child", command_is_a_direct_child),
        ("missing_program_is_the_commands_error", missing_program_is_the_commands_error),
        ("caller_and_its_other_children_go_unreported", bystanders_go_unreported),
        ("flood_is_complete_or_reported_lost", flood_is_complete_or_reported_lost),
        ("daemon_outlives_the_run", |setup| survivor_is_unharmed(setup, false)),
        ("command_outlives_a_killed_caller", |setup| survivor_is_unharmed(setup, true)),
        ("debuggers_work_or_are_noticed", debuggers_work_or_are_noticed),
        ("setuid_works_or_is_noticed", setuid_works_or_is_noticed),
    ];
    let for_setup =
        |setup| cases.map(|(name, case)| trial(format!("{setup:?}::{name}"), move || case(setup)));
    Setup::ALL.into_iter().flat_map(for_setup).collect()
}

fn command_is_a_direct_child(setup: Setup) -> Verdict {
    let stage = Stage::new();
    let script = "cat /proc/$PPID/comm; ls /proc/$$/fd; grep SigBlk /proc/self/status; exit 3";
    let run = stage.run(&mut stage.traced(setup, &["sh", "-c", script]))?;
    let untraced = stage.command("sh").args(["-c", script]).output().unwrap().stdout;
    let untraced = String::from_utf8(untraced).unwrap();
    let expected = format!("driver\n{}", untraced.split_once('\n').unwrap().1);
    assert_eq!(String::from_utf8_lossy(&run.output.stdout), expected);
    assert_eq!(run.output.status.code(), Some(3));
    Ok(())
}

fn missing_program_is_the_commands_error(setup: Setup) -> Verdict {
    let stage = Stage::new();
    let run = stage.run(&mut stage.traced(setup, &["no-such-program"]))?;
    assert_eq!(run.output.status.code(), Some(driver::CANNOT_EXECUTE));
    Ok(())
}

/// While the command runs, the driver starts a bystander and creates the file of events.
fn bystanders_go_unreported(setup: Setup) -> Verdict {
    let stage = Stage::new();
    let script = "until test -e ../out/events; do sleep 0.01; done";
    let run = stage.run(&mut stage.traced(setup, &["sh", "-c", script]))?.succeeded();
    assert_eq!(run.count("lookup Stat ~/../out/events Yes"), 1);
    let is_foreign = |event: &&String| event.contains("bystander") || event.contains(" created");
    assert_eq!(run.events.iter().find(is_foreign), None);
    Ok(())
}

fn flood_is_complete_or_reported_lost(setup: Setup) -> Verdict {
    let stage = Stage::new();
    let mut command = stage.traced(setup, &[stage.compile("flood")]);
    let run = stage.run(command.env(driver::BUSY, "1"))?.succeeded();
    let is_complete = run.count(&format!("lookup Access {} Yes", "/".repeat(3999))) == 12_000;
    assert_eq!(run.count("lost Overflow") == 0, is_complete);
    assert!(is_complete || setup == Setup::Ebpf);
    Ok(())
}

fn survivor_is_unharmed(setup: Setup, kill_caller: bool) -> Verdict {
    let stage = Stage::new();
    stage.run(&mut stage.traced(setup, &["true"]))?;
    let survivor = "echo started; read word <&3; echo $word > note; cat note";
    let script = format!("exec 3<&0; ({survivor}) {}", if kill_caller { "" } else { "&" });
    let mut command = stage.traced(setup, &["sh", "-c", &script]);
    let mut caller = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = caller.stdin.take().unwrap();
    let mut output = BufReader::new(caller.stdout.take().unwrap());
    let mut said = String::new();
    output.read_line(&mut said).unwrap();
    if kill_caller {
        caller.kill().unwrap();
    }
    assert_eq!(caller.wait().unwrap().success(), !kill_caller);

    input.write_all(b"unharmed\n").unwrap();
    output.read_to_string(&mut said).unwrap();
    assert_eq!(said, "started\nunharmed\n");
    Ok(())
}

fn debuggers_work_or_are_noticed(setup: Setup) -> Verdict {
    for name in ["debugger", "leak_sanitizer"] {
        let stage = Stage::new();
        let run = stage.run(&mut stage.traced(setup, &[stage.compile(name)]))?;
        assert_eq!(run.count("interference ptrace"), usize::from(setup != Setup::Ebpf));
        assert!(run.output.status.success() || setup != Setup::Ebpf);
    }
    Ok(())
}

fn setuid_works_or_is_noticed(setup: Setup) -> Verdict {
    need_root()?;
    let stage = Stage::new();
    let program = stage.compile("setuid");
    chown(&program, Some(NOBODY - 1), None).unwrap();
    fs::set_permissions(&program, Permissions::from_mode(0o4755)).unwrap();
    if !stage.command(&program).status().unwrap().success() {
        return Err(CannotRun("setuid has no effect here".into()));
    }
    let run = stage.run(&mut stage.traced(setup, &[&program]))?;
    let noticed = run.count(&format!("interference setuid {}", program.display())) == 1;
    assert_eq!(noticed, !run.output.status.success());
    assert_eq!(noticed, setup == Setup::UnprivilegedPtrace);
    Ok(())
}
