"""The adapter for services in Node.js."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from fleet import Fleet
from harness import TOOLS, cannot_run
from test_service_python import Exported

SHOP = {
    "app.js": """
        const shop = require("./shop.js");
        shop.prepare();
        require("./server.js");
        """,
    # It listens beneath an import.
    "server.js": """
        const shop = require("./shop.js");
        require("http").createServer(async function serve(request, response) {
          response.end(String(await shop[request.url.slice(1)]()));
        }).listen(process.env.PORT, "127.0.0.1");
        """,
    "shop.js": """
        "use strict";
        const fs = require("fs");
        const { setTimeout: sleep } = require("timers/promises");
        const { Worker } = require("worker_threads");
        const memoize = require("memoize");
        let table;

        exports.prepare = () => "prepared";
        exports.plain = () => "plain";
        exports.late = async () => require("./lazy.js").value + (await import("./lazy.mjs")).value;
        exports.forRequire = () => "required";
        exports.forImport = () => "imported";
        exports.cached = memoize(() => {
          return forCache();
        });
        function forCache() {
          return "cached";
        }
        async function fill() {
          try {
            await Promise.reject(await sleep(1).then(inPromise));
          } catch (text) {
            table = text + inCatch();
          }
        }
        function inPromise() {
          return "promise";
        }
        function inCatch() {
          return "catch";
        }
        function afterKeeper() {
          return "after";
        }
        exports.writer = async () => {
          await fill();
          return afterKeeper();
        };
        exports.reader = () => table;
        exports.files = async () => {
          const text = await fs.promises.readFile("prices.txt", "utf8");
          return text + require("./rates.json").rate;
        };
        exports.thread = () => new Promise((resolve) => {
          const worker = new Worker(`${__dirname}/worker.js`);
          worker.on("message", () => worker.terminate().then(resolve));
        });
        """,
    "lazy.js": 'exports.value = require("./shop.js").forRequire();\n',
    "lazy.mjs": 'import shop from "./shop.js";\nexport const value = shop.forImport();\n',
    "worker.js": """
        function inThread() {
          return "thread";
        }
        require("worker_threads").parentPort.postMessage(inThread());
        setInterval(Date, 1000);
        """,
    "node_modules/memoize/index.js": "module.exports = (f, value) => () => (value ??= f());\n",
    "prices.txt": "apple",
    "rates.json": '{"rate": "high"}',
}

TRACED = """
    const cluster = require("cluster");
    if (cluster.isPrimary) return cluster.fork();
    const { AlwaysOffSampler, NodeTracerProvider } = require("@opentelemetry/sdk-trace-node");
    const { HttpInstrumentation } = require("@opentelemetry/instrumentation-http");
    new NodeTracerProvider({ sampler: new AlwaysOffSampler() }).register();
    new HttpInstrumentation();

    const { EventEmitter, once } = require("events");
    const arrivals = new EventEmitter();
    function shared() {
      return "shared";
    }
    function left() {
      return shared();
    }
    function right() {
      return shared();
    }
    require("http").createServer(async function serve(request, response) {
      if (!arrivals.emit("other")) await once(arrivals, "other");
      response.end(request.url === "/left" ? left() : right());
    }).listen(process.env.PORT, "127.0.0.1");
    """

TYPED = {
    "package.json": '{"type": "module"}',
    "src/app.ts": """
        import { createServer } from "node:http";
        import { Cart } from "./cart.js";

        createServer(function serve(request, response) {
          response.end(new Cart().total());
        }).listen(Number(process.env.PORT), "127.0.0.1");
        """,
    "src/cart.ts": """
        interface Priced {
          total(): string;
        }

        export class Cart implements Priced {
          unused(): string {
            return "unused";
          }

          total(): string {
            return "sum";
          }
        }
        """,
}

OBSERVER = """
    #!/usr/bin/env node
    /* A comment. */ "use strict"
    let total = 0;
    function* steps(first) {
      function helper() { return first }
      try { total += yield helper(); yield } finally { total += 100 }
    }
    function twice(name) { var name; function name() {} total++; return typeof name }
    const add = async (step) => (total += await(step));
    const running = steps(1);
    console.log(running.next(), running.next(2), running.return(), twice(), `${steps}${add}`);
    add(3).then((sum) => console.log("sum", sum));
    Promise.resolve(1).then(console.log).then(console.log).then(console.log);
    console.log((function () { return this })(), Object.keys(globalThis));
    console.log(["SIGINT", "SIGTERM", "uncaughtException"].map((it) => process.listenerCount(it)));
    process.on("exit", (code) => console.log("at exit", code));
    process.exitCode = 7;
    """

CALLER = """
    const net = require("net");
    let question, answer;
    function asks(socket) {
      question = socket.write("?");
    }
    function answers(socket) {
      answer = socket.write("!");
    }
    const server = net.createServer((accepted) => {
      answers(accepted);
      asks(client);
      process.exit();
    });
    const client = new net.Socket();
    server.listen(0, "127.0.0.1", () => client.connect(server.address().port, "127.0.0.1"));
    """


def use_node(fleet, newest=False, packages=None):
    node = TOOLS / "node-newest/bin/node" if newest else shutil.which("node")
    if not node or not shutil.which(node) or not (TOOLS / (packages or "")).exists():
        cannot_run("scripts/test installs these packages; the newest Node.js needs micromamba")
    (fleet.scratch / "outside/node").symlink_to(node)
    fleet.add_to_path(fleet.scratch / "outside")
    fleet.env["TMPDIR"] = str(fleet.scratch / "home")
    if packages:
        (fleet.root / "node_modules").symlink_to(TOOLS / packages / "node_modules")


@pytest.fixture
def fleet(scratch):
    with Fleet(scratch) as fleet:
        yield fleet


versions = pytest.mark.parametrize("newest", [False, True], ids=["usual", "newest"])


@versions
def test_time_windows_with_what_they_inherit(fleet, newest):
    use_node(fleet, newest)
    fleet.write(SHOP)
    fleet.commit()
    fleet.serve()
    service = fleet.service("shop", "node app.js")
    tests = {
        "plain": "plain",
        "first": "late cached writer",
        "reader": "reader",
        "last": "files thread",
    }
    for test, paths in tests.items():
        with fleet.testing(test):
            for path in paths.split():
                service.get(f"/{path}")
        fleet.settled()

    later = {"first", "reader", "last"}
    for path, old, due in [
        ("shop.js", '"prepared"', set(tests)),
        ("shop.js", '"plain"', {"plain"}),
        ("shop.js", '"required"', later),
        ("shop.js", '"imported"', later),
        ("shop.js", '"cached"', later),
        ("shop.js", '"promise"', {"first", "reader"}),
        ("shop.js", '"catch"', {"first", "reader"}),
        ("shop.js", '"after"', {"first"}),
        ("worker.js", '"thread"', {"last"}),
        ("prices.txt", "apple", {"last"}),
        ("rates.json", "high", {"last"}),
    ]:
        assert (old, fleet.due_after(path, old, old.upper())) == (old, due)
    assert not fleet.services()["shop"]["baggage"]


def test_baggage_keeps_concurrent_tests_apart_in_a_cluster(fleet):
    use_node(fleet, packages="node-telemetry")
    fleet.write({"traced.js": TRACED})
    fleet.commit()
    fleet.serve()
    service = fleet.service("traced", "node traced.js")
    with fleet.testing("left") as left, fleet.testing("right") as right:
        requests = ThreadPoolExecutor(2).map(service.get, ["/left", "/right"], [left, right])
        assert list(requests) == ["shared"] * 2
    for test in "left", "right":
        assert fleet.functions(test) == {"serve", "shared", test}
        assert fleet.functions(test, inherited=True) == set()
    assert fleet.services()["traced"]["baggage"]


@pytest.mark.parametrize(
    ("command", "newest"),
    [
        ("node build/bundle.js", False),
        ("node --import tsx src/app.ts", False),
        ("node --import tsx src/app.ts", True),
    ],
)
def test_typescript_counts_by_its_sources_with_the_environment_alone(fleet, command, newest):
    use_node(fleet, newest, "node-old")
    fleet.write(TYPED)
    revision = fleet.commit()
    bundle = "--bundle --platform=node --format=esm --sourcemap --outfile=build/bundle.js"
    fleet.edit(f"node_modules/.bin/esbuild src/app.ts {bundle}")
    fleet.serve()
    fleet.edit("pawmark service --install $OUTSIDE/kit")
    service = fleet.launch(
        command,
        NODE_OPTIONS=f"--require={fleet.scratch}/outside/kit/node/service.cjs",
        PAWMARK_SERVICE="cart",
        PAWMARK_COLLECTOR=fleet.collector.url,
        PAWMARK_TOKEN=fleet.token,
        PAWMARK_REVISION=revision,
    )
    fleet.wait_for("cart")
    with fleet.testing("total"):
        assert service.get("/") == "sum"
    found = {(it["file"], it["name"]) for it in fleet.footprint("total")["functions"]}
    assert found == {("src/app.ts", "serve"), ("src/cart.ts", "Cart.total")}
    assert fleet.due_after("src/cart.ts", '"sum"', '"other"') == {"total"}
    assert fleet.due_after("src/cart.ts", '"unused"', '"other"') == set()


@versions
def test_output_and_exit_code_are_unchanged(fleet, newest):
    use_node(fleet, newest)
    fleet.write({"observer.cjs": OBSERVER, "observer.mjs": OBSERVER})
    fleet.write({"importer.mjs": 'import "./observer.mjs";'})
    fleet.commit()
    command = "sh -c 'node observer.cjs; node importer.mjs'"
    plain = fleet.shell(command)
    probed = Exported(fleet, command)
    assert (probed.result.out, probed.result.code, probed.result.err) == (plain.out, 7, "")
    assert set(probed.sites) == {"load", "function", "steps", "helper", "twice"}
    assert not any(report["gaps"] for report in probed.reports)

    script = next((fleet.scratch / "home").rglob("service.cjs"))
    alone = fleet.shell(f"PAWMARK_RELAY=@none node --require {script} observer.cjs")
    assert (alone.out, alone.code) == (plain.out[: len(plain.out) // 2], 7)
    assert alone.err == "pawmark: this Node.js runs without probes: its relay cannot be reached\n"


@pytest.mark.parametrize("file", ["main.cjs", "main.mjs"])
def test_a_source_that_mentions_the_probes_gets_them_too(fleet, file):
    fleet.write({file: "function work() {} // not x=__pawmark_service__(1)\nwork();\n"})
    fleet.commit()
    assert "work" in Exported(fleet, f"node {file}").sites


def test_calls_on_a_reused_connection(fleet):
    use_node(fleet)
    fleet.write({"caller.js": CALLER})
    fleet.commit()
    exported = Exported(fleet, "node caller.js")
    assert (exported.callers, "answers" in exported.sites) == ({"asks"}, True)
