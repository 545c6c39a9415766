"""`cargo test` and `cargo nextest run`."""

import functools
import subprocess

import pytest
from harness import installed


@functools.cache
def rustc(*question):
    command = [installed("rustc") / "rustc", *question]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def reader(name):
    return f"""
        #[test]
        fn {name}() {{
            RAN({name});
            assert!(std::fs::read_to_string("{name}.txt").unwrap().contains("yes"));
        }}
    """


def with_cargo(project):
    # Not rustup's links, which would look for their toolchains in the test's home.
    project.add_to_path(f"{rustc('--print', 'sysroot')}/bin")
    project.command = "cargo test -q --offline"
    project.write(
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn gross(net: u32) -> u32 { net * 2 }\n",
            "tests/files.rs": reader("a") + reader("b"),
            "tests/sum.rs": "#[test]\nfn sum() { RAN(sum); assert_eq!(shop::gross(2), 4); }\n",
            "a.txt": "yes",
            "b.txt": "yes",
        }
    )
    return project


@pytest.fixture
def crate(project):
    return with_cargo(project)


def test_a_binary_runs_when_it_or_its_files_change(traced):
    crate = with_cargo(traced)
    crate.expect("a b sum")
    crate.expect_no_start()
    crate.edit("touch src/lib.rs tests/*.rs && echo '# A remark.' >> Cargo.toml")
    assert "shop::tests/sum.rs skipped" in crate.expect("").err
    crate.edit("sed -i 's/net \\* 2/net + 2/' src/lib.rs")
    crate.expect("sum")
    crate.edit("echo no > a.txt")
    crate.expect("a b", code=101)
    crate.expect("a b", code=101)


def test_a_filtered_run_vouches_for_no_other_and_aliases_are_followed(crate):
    crate.write({".cargo/config.toml": '[alias]\ncheck-all = "test --tests"\n'})
    crate.expect("sum", "cargo test --tests sum")
    crate.expect("a b sum", "cargo --color never check-all")
    crate.expect("", "cargo t --tests -- --nocapture --color never")
    for _ in range(2):
        assert "sum: test" in crate.expect("", "cargo test --tests -- --list").out


def test_doctests_run_whenever_cargo_starts(crate):
    example = 'RAN(doc); assert!(std::fs::read("doc.txt").is_ok());'
    crate.write({"src/lib.rs": f"//! ```\n//! {example}\n//! ```\n", "doc.txt": ""})
    crate.edit("rm tests/sum.rs")
    crate.expect("a b doc")
    crate.run()
    assert "nothing changed" in crate.expect("").err
    crate.edit("rm doc.txt")
    crate.expect("doc", code=101)


def test_a_test_sees_no_trace_of_pawmark_and_dies_of_its_own_signal(crate):
    body = 'for it in std::env::vars() { println!("{it:?}") } std::process::abort()'
    crate.write({"tests/sum.rs": f"#[test]\nfn sum() {{ {body} }}"})
    crate.command = "cargo test -q --test sum -- --nocapture"
    plain, traced = crate.shell(crate.command), crate.run()

    def variables(result):
        return sorted(it for it in result.out.splitlines() if not it.startswith('("_"'))

    assert variables(traced) == variables(plain)
    assert "SIGABRT" in traced.err


@pytest.mark.parametrize("place", ["variable", "file", "option"])
def test_a_runner_of_the_users_own_stays(crate, place):
    host = rustc("--print", "host-tuple")
    crate.write({"wrap.sh": 'RAN(wrap)\nexec "$@"'})
    option = f"--config 'target.{host}.runner=\"sh wrap.sh\"'" if place == "option" else ""
    if place == "variable":
        crate.env[f"CARGO_TARGET_{host.upper().replace('-', '_')}_RUNNER"] = "sh wrap.sh"
    elif place == "file":
        crate.write({".cargo/config.toml": "[target.'cfg(unix)']\nrunner = 'sh wrap.sh'\n"})
    result = crate.expect("sum wrap", f"cargo test {option} --test sum")
    assert "leave yours unset" in result.err


def test_a_cargo_that_goes_round_the_shim_counts_as_one_test(crate):
    command = f"{rustc('--print', 'sysroot')}/bin/cargo test --test files"
    assert "tests of cargo count as part of the command" in crate.expect("a b", command).err
    crate.edit("echo no > a.txt")
    crate.expect("a b", command, code=101)


@pytest.fixture
def nextest(traced):
    crate = with_cargo(traced)
    crate.env["PATH"] += f":{installed('cargo-nextest', 'nextest')}"
    crate.command = "cargo nextest run --offline --no-fail-fast"
    return crate


def test_nextest_selects_single_tests(nextest):
    nextest.expect("a b sum")
    nextest.expect_no_start()
    nextest.edit("echo no > a.txt")
    nextest.expect("a", code=100)
    assert "failed last time" in nextest.shell("pawmark why shop::tests/files.rs::a").out
    nextest.expect("a a", f"{nextest.command} --retries 1 -E 'test(=a)'", code=100)
    nextest.edit("printf yes > a.txt && echo yes too > b.txt")
    nextest.expect("b")


def test_a_test_that_nextest_stopped_stays_due_although_it_exits_with_0(crate):
    crate.env["PATH"] += f":{installed('cargo-nextest', 'nextest')}"
    script = "trap 'exit 0' TERM; sleep 9"
    start = f'std::process::Command::new("sh").args(["-c", "{script}"])'
    limit = "filter = 'test(slow)'\nslow-timeout = { period = '500ms', terminate-after = 1 }"
    crate.write(
        {
            "tests/sum.rs": "use std::os::unix::process::CommandExt;\n"
            f"#[test]\nfn slow() {{ RAN(slow); let _ = {start}.exec(); }}",
            ".config/nextest.toml": f"[[profile.default.overrides]]\n{limit}",
            "a.txt": "no",
        }
    )
    crate.command = "cargo nextest run --offline --no-fail-fast"
    crate.expect("a b slow", code=100)
    crate.expect("a slow", code=100)
