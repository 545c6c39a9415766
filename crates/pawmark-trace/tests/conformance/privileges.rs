//! Under sudo or file capabilities, the command and its files belong to the calling user.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;

use libtest_mimic::Trial;
use nix::unistd::{Uid, User};

use super::driver;
use super::stage::{CannotRun, NOBODY, Run, Setup, Stage, Verdict, copy_program, need_root, trial};

/// Shows the command's environment, and the credentials of it and of each of the caller's threads.
const SHOW: [&str; 3] =
    ["sh", "-c", "touch made; env; cat /proc/$$/status /proc/$PPID/task/*/status"];

pub fn trials() -> Vec<Trial> {
    vec![
        trial("Ebpf::sudo_drops_to_the_caller".into(), || sudo(Setup::Ebpf)),
        trial("Ptrace::sudo_drops_to_the_caller".into(), || sudo(Setup::Ptrace)),
        trial("Ebpf::file_capabilities_stay_behind".into(), || file_capabilities(Setup::Ebpf)),
        trial("Ptrace::file_capabilities_stay_behind".into(), || file_capabilities(Setup::Ptrace)),
        trial("Ebpf::lack_of_privileges_is_explained".into(), lack_of_privileges_is_explained),
    ]
}

fn sudo(setup: Setup) -> Verdict {
    need_root()?;
    let stage = Stage::new();
    let mut command = stage.traced(setup, &SHOW);
    command.envs([("SUDO_UID", NOBODY.to_string()), ("SUDO_GID", NOBODY.to_string())]);
    command.envs([("HOME", "/root"), ("USER", "root"), ("LOGNAME", "root")]);
    let shown = assert_unprivileged(&stage, stage.run(&mut command)?);

    let User { name, dir, .. } = User::from_uid(Uid::from_raw(NOBODY)).unwrap().unwrap();
    for variable in
        [format!("HOME={}", dir.display()), format!("USER={name}"), format!("LOGNAME={name}")]
    {
        assert!(shown.lines().any(|line| line == variable), "no {variable} in {shown}");
    }
    assert!(!shown.contains("SUDO_"));
    Ok(())
}

fn file_capabilities(setup: Setup) -> Verdict {
    need_root()?;
    let mut stage = Stage::new();
    let capable = stage.path("capable");
    copy_program(&stage.driver, &capable);
    chown(&capable, None, Some(NOBODY)).unwrap();
    fs::set_permissions(&capable, fs::Permissions::from_mode(0o750)).unwrap();
    let granted = stage.command("setcap").arg("cap_bpf,cap_perfmon=p").arg(&capable).status();
    if !granted.is_ok_and(|status| status.success()) {
        return Err(CannotRun("setcap does not work here".into()));
    }
    stage.driver = capable;
    let mut command = stage.traced(setup, &SHOW);
    command.uid(NOBODY).gid(NOBODY).envs([("TMPDIR", "/var/tmp"), ("LD_LIBRARY_PATH", "/absent")]);
    let shown = assert_unprivileged(&stage, stage.run(&mut command)?);
    assert!(shown.contains("TMPDIR=/var/tmp\n") && shown.contains("LD_LIBRARY_PATH=/absent\n"));
    Ok(())
}

fn assert_unprivileged(stage: &Stage, run: Run) -> String {
    let run = run.succeeded();
    assert_eq!(run.count("open ~/made write created"), 1);
    for file in [stage.work.join("made"), stage.events_file()] {
        assert_eq!(fs::metadata(file).map(|it| (it.uid(), it.gid())).unwrap(), (NOBODY, NOBODY));
    }
    let shown = String::from_utf8(run.output.stdout).unwrap();
    assert!(shown.matches("CapPrm:").count() >= 3);
    for (name, values) in shown.lines().filter_map(|line| line.split_once(":\t")) {
        let all_are = |wanted: &str| values.split_whitespace().all(|value| value == wanted);
        match name {
            "Uid" | "Gid" | "Groups" => assert!(all_are("65534"), "{name} {values}"),
            "CapPrm" | "CapEff" | "CapAmb" => {
                assert!(all_are("0000000000000000"), "{name} {values}")
            }
            _ => {}
        }
    }
    shown
}

fn lack_of_privileges_is_explained() -> Verdict {
    let stage = Stage::new();
    let mut command = stage.traced(Setup::Ebpf, &["touch", "made"]);
    if need_root().is_ok() {
        command.uid(NOBODY).gid(NOBODY);
    }
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(driver::TRACER_UNAVAILABLE));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--tracer ptrace"));
    assert!(!stage.work.join("made").exists());
    Ok(())
}
