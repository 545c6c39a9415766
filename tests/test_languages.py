"""One command that starts the runners of several languages."""

import shutil

from harness import REPOSITORY, TOOLS, installed


def test_a_shared_schema_selects_only_its_readers_in_each_language(traced):
    shutil.copytree(REPOSITORY / "examples" / "orders", traced.root, dirs_exist_ok=True)
    for program in "go", "node":
        traced.env["PATH"] += f":{installed(program)}"
    traced.env.update(GOCACHE=str(TOOLS / "go-cache"), GOFLAGS="-vet=off", CGO_ENABLED="0")
    traced.command = "make -s test"
    assert "ran 6 tests, skipped 0" in traced.expect("").err
    traced.edit("""sed -i 's/]/, "address"]/' schema/order.json""")
    assert sorted(it["name"] for it in traced.report("status")["tests"] if it["runs"]) == [
        "api/test_orders.py::test_an_order_needs_items",
        "example.test/worker/check",
        "web/fields.test.mjs",
    ]
    assert "ran 1 test (1 failed)" in traced.expect("", code=2).err
    traced.edit("""sed -i 's/\\["items"]/["items", "address"]/' api/test_orders.py""")
    assert "ran 3 tests, skipped 3" in traced.expect("").err
