"""`pawmark test`."""

import pytest
from harness import REPOSITORY


@pytest.fixture
def made(traced):
    traced.command = "make -s -j2"
    traced.write(
        {
            "Makefile": "all: a b\na b: ; pawmark test $@ -- sh $@.sh\n",
            "a.sh": "RAN(a)\ngrep -q yes a.txt",
            "b.sh": "RAN(b)\ngrep -q yes b.txt",
            "a.txt": "yes",
            "b.txt": "yes",
        }
    )
    return traced


def test_only_the_reader_runs_and_a_failure_is_not_forgotten(made):
    made.record("a b")
    made.edit("echo no > a.txt")
    made.expect("a", code=2)
    made.expect("a", code=2)
    made.edit("echo yes again > a.txt")
    made.record("a")


def test_a_test_depends_on_its_command_line(made):
    made.record("a b")
    made.write({"Makefile": "all:\n\tpawmark test a -- sh a.sh\n\tpawmark test b -- sh -e b.sh\n"})
    made.expect("b")


def test_a_build_counts_by_what_it_produces(made):
    made.write(
        {
            "Makefile": "all: a.txt\n\tpawmark test a -- sh a.sh\na.txt: in\n\thead -1 $< > $@\n",
            "in": "yes\nnotes",
        }
    )
    made.edit("rm a.txt")
    made.record("a")
    made.edit("echo more >> in")
    made.expect("")
    made.edit("echo no > in")
    made.expect("a", code=2)


def test_a_test_runs_again_when_its_output_is_gone(made):
    made.command = "sh -c 'pawmark test a -- sh a.sh && pawmark test b -- sh b.sh'"
    made.write({"a.sh": "RAN(a)\necho yes > b.txt"})
    made.record("a b")
    made.edit("rm b.txt")
    made.expect("a")


def test_standard_input_from_the_script_counts(made):
    made.write({"a.sh": "RAN(a)\ngrep -q yes", "all.sh": "pawmark test a -- sh a.sh < a.txt"})
    made.record("a", "sh all.sh")
    made.edit("echo no > a.txt")
    made.expect("a", "sh all.sh", code=1)
    made.write({"all.sh": "echo yes | pawmark test a -- sh a.sh"})
    made.expect("a", "sh all.sh")
    made.expect("a", "sh all.sh")


def test_it_works_without_a_run_around_it(made):
    line = f"pawmark test a --tracer {made.tracer} -- sh a.sh"
    assert [made.shell(line).ran for _ in range(2)] == [["a"], []]
    made.edit("echo no > a.txt")
    assert made.shell(line).code == 1


def test_runners_inside_a_test_are_part_of_it(made):
    made.tests(inner="assert open('a.txt').read()", other="pass")
    made.write({"all.sh": "pytest -q && pawmark test b -- sh b.sh && pawmark run -- sh a.sh"})
    made.command = "sh -c 'pawmark test outer -- sh all.sh'"
    made.record("a b inner other")
    made.edit("echo yes again > a.txt")
    made.expect("a b inner other")


def test_a_client_rests_on_a_server_that_the_command_started(made):
    made.write(
        {
            "server.py": """
                import os, socket
                answer = open("a.txt", "rb").read()
                server = socket.socket(socket.AF_UNIX)
                server.bind(f"\\0{os.getcwd()}")
                server.listen()
                if os.fork() == 0:
                    server.settimeout(2)
                    try:
                        server.accept()[0].sendall(answer)
                    except OSError:
                        pass
            """,
            "client.py": """
                import os, socket
                RAN(client)
                client = socket.socket(socket.AF_UNIX)
                client.connect(f"\\0{os.getcwd()}")
                assert client.recv(9) == b"yes"
            """,
            "all.sh": """
                python -I server.py
                pawmark test b -- sh b.sh
                pawmark test client -- python -I client.py
            """,
        }
    )
    made.record("b client", "sh all.sh")
    made.edit("echo no > a.txt")
    made.expect("client", "sh all.sh", code=1)


def test_the_adapter_in_the_manual_works(made):
    manual = (REPOSITORY / "docs" / "protocol.md").read_text()
    made.write({"runner.py": manual.split("```python\n")[1].split("```")[0], "b.txt": "first"})
    assert made.run("python runner.py").out.split() == ["yes", "first"]
    made.write({"b.txt": "second"})
    assert made.run("python runner.py").out.split() == ["second"]
