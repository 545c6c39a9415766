"""`go test`."""

import json

import pytest
from harness import TOOLS, installed


def package(name, body):
    return f"""
        package {name}

        import ("os"; "os/exec"; "testing")

        var _ = exec.Command

        func TestIt(t *testing.T) {{
            RAN({name})
            {body}
        }}
    """


def with_go(project):
    project.add_to_path(installed("go"))
    # The standard library takes long to compile, so all tests share a cache.
    project.env.update(GOCACHE=str(TOOLS / "go-cache"), GOFLAGS="-vet=off", CGO_ENABLED="0")
    project.command = "go test -buildvcs=false ./..."
    project.write(
        {
            "go.mod": "module example.test/shop\n\ngo 1.19\n",
            "cart/cart.go": "package cart\n\nfunc Gross(net int) int { return net * 2 }\n",
            "cart/cart_test.go": package("cart", "if Gross(2) != 4 { t.Fail() }"),
            "door/door_test.go": package(
                "door", 'if exec.Command("/bin/sh", "open.sh").Run() != nil { t.Fail() }'
            ),
            "door/open.sh": "true",
        }
    )
    return project


def fill_gos_cache(module, command):
    module.edit(command)
    assert "(cached)" in module.shell(command).out


@pytest.fixture
def module(project):
    return with_go(project)


def test_a_package_runs_when_its_binary_or_a_childs_file_changes(traced):
    module = with_go(traced)
    module.expect("cart door")
    module.expect_no_start()
    module.edit("echo '// The same bytes.' >> cart/cart.go")
    module.expect("")
    module.edit("sed -i 's/net \\* 2/net + 2/' cart/cart.go")
    module.expect("cart")
    module.edit("echo false > door/open.sh")
    assert "door/open.sh" in module.shell("pawmark why example.test/shop/door").out
    module.expect("door", code=1)
    module.expect("door", code=1)


def test_a_filtered_run_vouches_for_no_other_and_reporting_flags_do_not_count(module):
    module.expect("", "go test -run Nothing ./cart")
    module.expect("cart", "go test ./cart")
    shown = module.expect("", "go test -json -count=1 ./cart").out
    events = [json.loads(line) for line in shown.splitlines()]
    assert events[-1]["Action"] == "pass"
    assert any("pawmark: skipped" in event.get("Output", "") for event in events)
    module.expect("", "go -C cart test -v")
    module.expect("", "go test -C cart")


@pytest.mark.parametrize(("flag", "ran"), [("-count=2", "door door"), ("-cpuprofile=cpu", "door")])
def test_a_run_that_is_wanted_for_more_than_its_outcome_is_never_skipped(module, flag, ran):
    module.expect(ran, f"go test {flag} ./door")
    module.expect(ran, f"go test {flag} ./door")


def test_a_test_sees_no_trace_of_pawmark_and_may_start_itself(module):
    body = """
        if os.Getenv("INNER") != "" { os.ReadFile("data"); return }
        inner := exec.Command(os.Args[0])
        inner.Env = append(os.Environ(), "INNER=1")
        if inner.Run() != nil { t.Fail() }
        seen, _ := exec.Command("sh", "-c", "env | sort").Output()
        os.Stdout.Write(seen)
    """
    module.write({"door/door_test.go": package("door", body)})
    module.command = "go test -v -count=1 ./door"
    plain, traced = module.shell(module.command), module.expect("door door")

    def variables(result):
        return [it for it in result.out.splitlines() if "=" in it and not it.startswith("_=")]

    assert variables(traced) == variables(plain)
    module.expect("")
    module.edit("touch door/data")
    module.expect("door door")


def test_a_package_that_leaves_a_child_on_its_output_stays_due(module):
    body = 'child := exec.Command("sleep", "0.7"); child.Stdout = os.Stdout; child.Start()'
    module.write({"door/door_test.go": package("door", body)})
    module.expect("cart door")
    module.expect("door")


def test_a_wrapper_of_the_users_own_stays(module):
    module.write({"wrap.sh": 'RAN(wrap)\nexec "$@"'})
    module.env["GOFLAGS"] += f" '-exec=sh {module.root}/wrap.sh'"
    assert "needs -exec for itself" in module.expect("door wrap", "go test ./door").err


def test_gos_cache_never_answers_for_a_go_that_goes_round_the_shim(module):
    command = f"{installed('go')}/go test ./door"
    fill_gos_cache(module, command)
    assert "tests of go count as part of the command" in module.expect("door", command).err
    module.expect_no_start(command)
    module.edit("echo false > door/open.sh")
    module.expect("door", command, code=1)


def test_gos_cache_never_answers_for_a_named_test(module):
    fill_gos_cache(module, "go test ./door")
    module.record("door", "sh -c 'pawmark test all -- go test ./door'")
    module.edit("echo false > door/open.sh")
    module.expect("door", "sh -c 'pawmark test all -- go test ./door'", code=1)


def test_an_answer_from_gos_cache_vouches_for_nothing(module):
    command = f"env GODEBUG= {installed('go')}/go test ./door"
    fill_gos_cache(module, command)
    for _ in range(3):
        assert "answered from its own cache" in module.expect("", command).err


def test_one_command_keeps_the_tests_of_several_runners_apart(module):
    module.tests(py="assert open('py.txt').read()")
    module.write(
        {
            "Makefile": "GO := $(shell command -v go)\ntest:\n\t$(GO) test ./...\n\tpytest -q\n",
            "py.txt": "one",
        }
    )
    module.command = "make -s test"
    module.expect("cart door py")
    module.edit("echo two > py.txt")
    module.expect("py")
    module.edit("echo : > door/open.sh")
    module.expect("door")
