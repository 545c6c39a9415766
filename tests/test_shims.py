"""The links that stand in for tools in `PATH`."""

import os
import shutil

import pytest
from harness import BINARY, cannot_run


@pytest.fixture
def tools(project):
    """Has only a `node`, which shows how it was started."""
    project.write({"bin/node": '#!/bin/sh\necho "node [$NODE_OPTIONS] $*"'})
    project.edit(f"chmod +x bin/node && ln -s {BINARY} /bin/sh /usr/bin/env /bin/bash bin")
    project.env["PATH"] = str(project.root / "bin")
    return project


def test_a_missing_tool_stays_missing(tools):
    found = tools.run("sh -c 'command -v go; command -v ctest; command -v node'").out.split()
    assert [os.path.basename(path) for path in found] == ["node"]


def test_doctor_names_the_tools(tools):
    details = {it["name"]: it["detail"] for it in tools.report("doctor")["checks"]}
    assert details["shims"] == "for node"


def test_node_gets_the_adapter_once_whatever_a_script_does_to_its_options(tools):
    kept, replaced = tools.run("sh -c 'node a; NODE_OPTIONS=--own node b'").out.splitlines()
    assert kept.count("--require") == 1
    assert replaced == kept.replace("] a", " --own] b")


def test_a_shims_path_works_outside_a_run_and_under_any_path(tools):
    shim = tools.run("sh -c 'command -v node'").out.strip()
    assert shim != str(tools.root / "bin" / "node")
    tools.write({"script": f"#!{shim}\n"})
    (tools.root / "script").chmod(0o755)
    (tools.root / "nodejs").symlink_to(shim)
    shown = tools.shell(f"env -i {shim} a; ./nodejs b; ./script").out
    assert shown.splitlines() == ["node [] a", "node [] b", "node [] ./script"]
    (tools.root / "bin" / "node").unlink()
    assert tools.shell(f"PATH={os.path.dirname(shim)} node").code == 127


def test_a_version_manager_that_searches_path_again_does_not_loop(tools):
    search = 'for it in $PATH; do test "$it/node" = "$0" || exec "$it/node" "$@"; done'
    tools.write({"manager/node": f"#!/bin/sh\nIFS=:\n{search}"})
    (tools.root / "manager" / "node").chmod(0o755)
    tools.add_to_path(tools.root / "manager")
    assert tools.run("node a").out.endswith("] a\n")


def test_a_tool_under_sudo_stays_root(tools):
    if os.geteuid():
        cannot_run("sudo's variables count only for root")
    tools.write({"bin/node": "#!/bin/bash\necho $UID $SUDO_UID"})
    assert tools.run("env SUDO_UID=1234 node").out == "0 1234\n"


def test_a_binary_with_capabilities_is_not_the_shim(tools):
    if os.geteuid():
        cannot_run("only root can grant capabilities")
    granted = shutil.copy(BINARY, tools.scratch / "pawmark")
    tools.edit(f"/usr/sbin/setcap cap_bpf,cap_perfmon=p {granted}")
    shim, shown = tools.shell(f"{granted} run -- sh -c 'command -v node; node'").out.splitlines()
    assert "--require" in shown
    assert "security.capability" not in os.listxattr(shim)
