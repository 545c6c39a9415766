//! One suite for both tracers. Each case traces a command from a copy of this binary, the driver,
//! so that it can have its own user, descriptors and privileges.

#[cfg(target_os = "linux")]
#[path = "."]
mod linux {
    pub mod behaviour;
    pub mod driver;
    pub mod expectations;
    pub mod privileges;
    pub mod render;
    pub mod stage;
    pub mod witness;
}

#[cfg(target_os = "linux")]
fn main() {
    use linux::{behaviour, driver, expectations, privileges, stage};

    if std::env::args_os().nth(1).is_some_and(|first| first == driver::FLAG) {
        driver::main();
    }
    let arguments = libtest_mimic::Arguments::from_args();
    let trials = [expectations::trials(), behaviour::trials(), privileges::trials()];
    let conclusion = libtest_mimic::run(&arguments, trials.into_iter().flatten().collect());
    stage::remove_shared_folder();
    conclusion.exit();
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("NOT RUN: the tracers need Linux");
}
