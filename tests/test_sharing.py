"""What tests pass to each other: through memory, files and connections."""

import socket

import pytest
from harness import WHOLE_FILES


@pytest.mark.parametrize(("flags", "due"), [(WHOLE_FILES, "b c"), ("", "b")])
def test_without_probes_later_tests_inherit_what_an_earlier_one_read(traced, flags, due):
    traced.flags = flags
    traced.tests(a="pass", b="subprocess.check_output(['cat', 'd'])", c="pass")
    traced.write({"d": "1"})
    traced.record("a b c")
    traced.edit("echo 2 > d")
    traced.expect(due)


def test_a_variable_counts_for_its_readers(traced):
    traced.tests(a="pass", b="os.environ.get('TERM_RATE')", c="dict(os.environ)")
    traced.record("a b c")
    traced.env["TMUX"] = "1"
    traced.expect("")
    traced.env["TERM_RATE"] = "1"
    traced.expect("b c")
    traced.env["OTHER"] = "1"
    traced.expect("c")
    traced.env["TZ"] = "Asia/Tokyo"
    traced.expect("a b c")


def test_only_pawmarks_own_settings_are_no_inputs(traced):
    traced.tests(a="pass", b="assert 'PAWMARK_RATE' not in os.environ", c="dict(os.environ)")
    traced.record("a b c")
    traced.env.update(PAWMARK_READ_ONLY="true", PAWMARK_AWS_REGION="here", PAWMARK_TOKEN="new")
    traced.expect("")
    traced.env["PAWMARK_RATE"] = "2"
    traced.expect("b c", code=1)


def test_a_writer_and_its_reader_run_together(traced):
    traced.tests(a="pass", b="open('out', 'w').write('1')", c="assert open('out').read() == '1'")
    traced.record("a b c")
    traced.edit("rm out; echo '    return' >> test_c.py")
    traced.expect("b c")
    traced.edit("sed -i s/1/22/ test_b.py")
    traced.expect("b c", code=1)


def test_own_temporary_files_tie_no_tests_together(traced):
    body = "def test(tmp_path):\n    RAN({})\n    (tmp_path / 'x').write_text('1')\n"
    body += "    assert [it.read_text() for it in tmp_path.iterdir()] == ['1']"
    traced.write({f"test_{name}.py": body.format(name) for name in "ab"})
    traced.record("a b")
    for name in "ab":
        traced.edit(f"printf '\\n    return' >> test_{name}.py")
        traced.expect(name)


def test_a_file_that_a_test_newly_rewrites_is_reported(traced):
    traced.tests(a="open('d').read()", b="pass")
    traced.write({"d": "1"})
    traced.record("a b")
    traced.tests(b="open('d', 'w').write('2')")
    assert "run again" in traced.expect("b").err
    assert "a" in traced.run().ran


def test_a_thread_or_a_fork_works_for_its_test(traced):
    traced.tests(
        a="import threading; t = threading.Thread(target=open, args=['1']); t.start(); t.join()",
        b="import multiprocessing as m\np = m.Process(target=open, args='2'); p.start(); p.join()",
    )
    traced.write({"1": "", "2": ""})
    traced.record("a b")
    traced.edit("echo > 1")
    traced.expect("a")
    traced.edit("echo > 2")
    traced.expect("b")


def test_a_helper_from_an_earlier_test_works_for_the_running_one(traced):
    start = "sys.helper = subprocess.Popen(['sh'], stdin=subprocess.PIPE)"
    traced.tests(a=start, b="sys.helper.communicate(b'cat d')")
    traced.write({"d": "1"})
    traced.record("a b")
    traced.edit("echo 2 > d")
    traced.expect("a b")


def test_an_open_connection_keeps_every_test_due_until_it_closes(traced):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; sys.db = socket.create_connection({server.getsockname()})"
        traced.tests(a="pass", b=connect, c="pass", d="sys.db.close()", e="pass")
        traced.expect("a b c d e")
        traced.expect("b c d")
        assert traced.report("why", "test_c")["tests"][0]["code"] == "unseen"


def test_a_tests_own_server_is_no_outside_peer(traced):
    body = """
        import socket
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(("localhost", server.getsockname()[1]), timeout=9).close()
    """
    traced.tests(a=body)
    traced.record("a")


def test_a_missing_socket_is_an_absent_path(traced):
    traced.tests(a="import socket; socket.socket(socket.AF_UNIX).connect_ex('db.sock')")
    traced.record("a")
    traced.edit(": > db.sock")
    traced.expect("a")
