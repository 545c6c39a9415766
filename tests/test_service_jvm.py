"""The agent in a service: first what it tells a relay, and then what the collector makes of it."""

import json
import os
import shutil
import signal
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from fleet import Fleet
from harness import Project, scratch_folder
from jvm import QUICK, java_home, tool

SOURCES = {
    "src/shop/Prices.java": """
        package shop;
        import java.util.*;
        class Prices {
          @interface Cacheable { String[] value(); }
          static final Map<String, Integer> KNOWN = new HashMap<>();
          static int net() { return 10; }
          static int gross() { return 12; }
          static int cached(String item) {
            if (!KNOWN.containsKey(item)) KNOWN.put(item, lookUp());
            return KNOWN.get(item);
          }
          static int lookUp() { return 33; }
          static int peek() { return KNOWN.size(); }
          @Cacheable("rates") static int rate() { return rateOfToday(); }
          static int rateOfToday() { return 19; }
          static int failing() {
            if (KNOWN.get("bad") == null) KNOWN.put("bad", Integer.parseInt("x"));
            return 0;
          }
        }
        """,
    "src/shop/Stock.java": """
        package shop;
        class Stock {
          static final int SHELVES = count();
          static int count() { return 44; }
        }
        """,
    "src/shop/Store.java": """
        package shop;
        import com.sun.net.httpserver.*;
        import java.net.InetSocketAddress;
        import java.nio.file.*;
        import java.util.concurrent.*;
        public class Store {
          static final ExecutorService POOL = Executors.newFixedThreadPool(2);
          static final CyclicBarrier ALL = new CyclicBarrier(4);
          static int north() { return 1; }
          static int south() { return 2; }
          static int east() { return 3; }
          static int west() { return 4; }
          static Object inPool() throws Exception { return POOL.submit(Store::south).get(); }
          static Object later() { return CompletableFuture.supplyAsync(Store::east, POOL).join(); }
          static Object inVirtualThread() throws Exception {
            String name = "newVirtualThreadPerTaskExecutor";
            Object threads = Executors.class.getMethod(name).invoke(null);
            return ((ExecutorService) threads).submit(Store::west).get();
          }
          static Object answer(String path) throws Exception {
            if (path.endsWith("th") || path.endsWith("st")) ALL.await(60, TimeUnit.SECONDS);
            switch (path) {
              case "/north": return north();
              case "/south": return inPool();
              case "/east": return later();
              case "/west": return inVirtualThread();
              case "/net": return Prices.net();
              case "/gross": return Prices.gross();
              case "/cached": return Prices.cached("tea");
              case "/peek": return Prices.peek();
              case "/stock": return Stock.SHELVES;
              case "/motto": return Store.class.getResourceAsStream("motto.txt").read();
              case "/hours": return Files.readAllLines(Paths.get("hours.txt"));
              default: return Thread.getAllStackTraces().keySet();
            }
          }
          static void handle(HttpExchange exchange) throws java.io.IOException {
            byte[] body;
            try {
              body = answer(exchange.getRequestURI().getPath()).toString().getBytes();
            } catch (Exception error) {
              throw new java.io.IOException(error);
            }
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
          }
          public static void main(String[] arguments) throws Exception {
            HttpServer server = HttpServer.create();
            server.createContext("/", Store::handle);
            server.setExecutor(Executors.newCachedThreadPool());
            int port = Integer.parseInt(System.getenv("PORT"));
            server.bind(new InetSocketAddress("127.0.0.1", port), 0);
            server.start();
          }
        }
        """,
    # Each piece of work has its name as the test's id.
    "src/shop/Tour.java": """
        package shop;
        import io.opentelemetry.api.baggage.Baggage;
        import io.opentelemetry.context.Scope;
        import java.io.*;
        import java.net.*;
        import java.nio.channels.*;
        import java.nio.file.*;
        import java.util.concurrent.Callable;
        public class Tour {
          static Baggage of(String id) { return Baggage.builder().put("pawmark.test", id).build(); }
          static <T> T as(String test, Callable<T> work) throws Exception {
            try (Scope scope = of(test).makeCurrent()) {
              return work.call();
            } catch (IOException | NumberFormatException expected) {
              return null;
            }
          }
          static int after() { return 0; }
          public static void main(String[] arguments) throws Exception {
            as("outer", () -> as("inner", Prices::gross) + Prices.net());
            as("idle", "no probe"::length);
            as("keeper", () -> Prices.cached("tea") + Prices.peek());
            as("thrown", Prices::failing);
            as("annotated", Prices::rate);
            as("initialiser", () -> Stock.SHELVES);
            as("large", () -> Large.sum(1) + kotlin.Bundled.one() + Cart$$EnhancerBy1.one());
            as("reads", () -> new FileInputStream("./hours.txt"));
            as("reads", () -> new RandomAccessFile("absent.txt", "r"));
            as("reads", () -> Files.readAllBytes(Paths.get("nio.txt")));
            as("reads", () -> Tour.class.getResourceAsStream("motto.txt").read());
            as("reads", () -> new FileReader(System.getProperty("java.home") + "/release"));
            as("writes", () -> new FileOutputStream("io.log"));
            as("writes", () -> Files.write(Paths.get("nio.log"), new byte[1]));
            as("copies", () -> Files.copy(Paths.get("hours.txt"), Paths.get("copy.log")));
            ServerSocket server = new ServerSocket(0, 9, InetAddress.getLoopbackAddress());
            SocketAddress address = server.getLocalSocketAddress();
            Socket out = as("connects", () -> new Socket("127.0.0.1", server.getLocalPort()));
            as("asks", () -> { out.getOutputStream().write(1); return 0; });
            as("answers", () -> { server.accept().getOutputStream().write(1); return 0; });
            as("channel", () -> SocketChannel.open(address));
            System.out.println(after() + " " + System.getProperty("java.vm.info"));
          }
        }
        class Cart$$EnhancerBy1 { static int one() { return 1; } }
        """,
    "src/shop/Motto.java": """
        package shop;
        public class Motto {
          public static void main(String[] arguments) throws Exception {
            Motto.class.getResourceAsStream("motto.txt").read();
            System.exit(tax.Rate.standard() + kotlin.Bundled.one());
          }
        }
        """,
    # A method's code may have 65,535 bytes, and this leaves no room for a probe.
    "build/Large.java": "package shop;\nclass Large { static int sum(int it) {"
    + "it += 999;" * 10_922
    + "return it; } }",
    "src/tax/Rate.java": """
        package tax;
        public class Rate { public static int standard() { return 6; } }
        """,
    "src/kotlin/Bundled.java": """
        package kotlin;
        public class Bundled { public static int one() { return 1; } }
        """,
    "src/shop/motto.txt": "cheap",
    "hours.txt": "9 to 5",
}


def library(name):
    return tool("jars") / f"{name}.jar"


def pack(jar, entries):
    with zipfile.ZipFile(jar, "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return jar.read_bytes()


def entries_of(jar, start=""):
    with zipfile.ZipFile(jar) as archive:
        return {it: archive.read(it) for it in archive.namelist() if it.startswith(start)}


@pytest.fixture(scope="module")
def built():
    """The compiled sources in `shop.jar`, and the kit."""
    with scratch_folder() as scratch:
        project = Project(scratch)
        project.write(SOURCES)
        quick = " ".join(f"-J{it}" for it in QUICK.split())
        javac = f"{java_home('system')}/bin/javac {quick} --release 8 -Xlint:-options"
        project.edit(f"{javac} -cp {telemetry_api()} -d build src/*/*.java build/*.java")
        project.edit("cp src/shop/motto.txt build/shop && pawmark service --install ../kit")
        classes = project.root / "build"
        files = {str(it.relative_to(classes)): it.read_bytes() for it in classes.glob("*/*")}
        pack(scratch / "shop.jar", files)
        yield scratch


def telemetry_api():
    return f"{library('opentelemetry-api')}:{library('opentelemetry-context')}"


def java(jdk="system"):
    return f"{java_home(jdk)}/bin/java {QUICK}"


def lay_out(project, built):
    project.write(SOURCES)
    shutil.copy(built / "shop.jar", project.root / "build")
    return project


def agent(built):
    return f"-agentpath:{built}/kit/jvm/libpawmark.so=service"


class Told:
    """Runs a JVM, and is its relay."""

    def __init__(self, project, built, arguments, jdk="system", **variables):
        name = f"pawmark-test-{os.getpid()}-{project.scratch.name}"
        with socket.socket(socket.AF_UNIX) as relay:
            relay.settimeout(60)
            relay.bind(f"\0{name}")
            relay.listen()
            env = {**project.env, "PAWMARK_RELAY": f"@{name}", **variables}
            process = project.start(f"{java(jdk)} {agent(built)} {arguments}", env=env)
            with relay.accept()[0] as connection, connection.makefile() as lines:
                self.messages = [json.loads(line) for line in lines]
        self.result, self.sites, self.hits = project.finish(process), {}, []
        assert "hello" in self.messages[0]
        assert self.messages[-1] == "bye"
        for message in self.messages[1:-1]:
            if "site" in message:
                self.sites.update([message["site"]])
            elif message != "baggage":
                hits = message["hits"]
                keeper = self.sites[hits["keeper"]]["name"] if "keeper" in hits else None
                place = (hits.get("test"), keeper, hits.get("lasting", False))
                self.hits += [(*place, self.sites[it]) for it in hits["sites"]] or [(*place, {})]

    def names(self, test, keeper=None, lasting=False):
        found = [it[3] for it in self.hits if it[:3] == (test, keeper, lasting)]
        return {it["name"] for it in found if "name" in it and "lambda$" not in it["name"]}

    def files(self, kind, test=...):
        found = [it[3] for it in self.hits if test in (it[0], ...)]
        return {it.get("file") for it in found if it.get("kind") == kind}

    def function(self, name):
        return next(it for it in self.sites.values() if it.get("name") == name)


@pytest.mark.parametrize("jdk", ["8", "system", "25"])
def test_the_relay_hears_all_kinds_of_work(project, built, jdk):
    root = lay_out(project, built).root
    told = Told(project, built, f"-Xcheck:jni -cp build/shop.jar:{telemetry_api()} shop.Tour", jdk)
    assert (told.result.code, told.result.err) == (0, "")
    assert told.result.out.count("\n") == 1
    assert "sharing" in told.result.out or jdk != "system"
    assert "baggage" in told.messages

    assert (told.names("outer"), told.names("inner")) == ({"net", "as", "of"}, {"gross"})
    assert {"main", "after"} <= told.names(None)
    assert ("idle", None, False) in [it[:3] for it in told.hits]
    assert told.names("keeper") == {"cached", "peek"}
    assert told.names("keeper", "cached") == {"lookUp"}
    assert told.function("cached") == {
        **{"kind": "function", "file": "shop/Prices.java", "name": "cached", "lines": [9, 10]},
        **{"keeps": ["KNOWN"], "uses": ["KNOWN"]},
    }
    assert told.function("peek")["uses"] == ["KNOWN"]
    assert told.names("thrown") == {"failing"}
    assert told.names("annotated", lasting=True) == {"rate", "rateOfToday"}
    assert told.names("initialiser", lasting=True) == {"<clinit>", "count"}

    assert told.files("load") == {f"shop/{it}.java" for it in ("Tour", "Prices", "Stock")}
    assert told.files("whole") == {"shop/Large.java"}
    assert told.names("large") == set()
    files = {f"{root}/{it}.txt" for it in ("hours", "absent", "nio")}
    assert told.files("read", "reads") == {*files, "shop/motto.txt"}
    assert told.files("write") == {f"{root}/{it}.log" for it in ("io", "nio", "copy")}
    assert told.files("read", "copies") == {f"{root}/hours.txt"}
    callers = {it[0] for it in told.hits if it[3].get("kind") == "call"}
    assert callers == {"connects", "asks", "channel"}


@pytest.mark.parametrize(
    ("loader", "launcher"),
    [("spring-boot-loader-2", "JarLauncher"), ("spring-boot-loader-3", "launch.JarLauncher")],
)
def test_a_spring_boot_jar_has_probes_in_its_own_classes(project, built, loader, launcher):
    shop, outside = built / "shop.jar", project.scratch / "outside"
    main = f"Main-Class: org.springframework.boot.loader.{launcher}\nStart-Class: shop.Motto\n"
    own = {f"BOOT-INF/classes/{name}": it for name, it in entries_of(shop, "shop/").items()}
    entries = {
        **entries_of(library(loader)),
        **{"META-INF/MANIFEST.MF": main, "BOOT-INF/classes/": "", **own},
        "BOOT-INF/lib/tax-1-SNAPSHOT.jar": pack(outside / "a.jar", entries_of(shop, "tax/")),
        "BOOT-INF/lib/kotlin-1.jar": pack(outside / "b.jar", entries_of(shop, "kotlin/")),
    }
    pack(outside / "app.jar", entries)
    told = Told(project, built, f"-jar {outside}/app.jar")
    assert told.result.code == 7
    assert told.files("load") == {"shop/Motto.java", "tax/Rate.java"}
    assert told.names(None) == {"main", "standard"}
    assert "shop/motto.txt" in told.files("read")
    assert "baggage" not in told.messages


def test_only_the_chosen_packages_have_probes(project, built):
    lay_out(project, built)
    told = Told(project, built, "-cp build/shop.jar shop.Motto", PAWMARK_PACKAGES="tax,kotlin")
    assert told.names(None) == {"standard", "one"}
    assert told.files("whole") == {"shop/Motto.java"}


@pytest.mark.parametrize(
    ("variable", "cause"),
    [("PAWMARK_RELAY=gone.socket", "cannot be reached"), ("", "set PAWMARK_SERVICE")],
)
def test_a_jvm_without_a_relay_runs_as_ever(project, built, variable, cause):
    line = f"{variable} {java()} {agent(built)} -cp build/shop.jar shop.Motto"
    result = lay_out(project, built).shell(line)
    assert (result.code, result.err.count("\n")) == (7, 1)
    assert cause in result.err


@pytest.fixture
def fleet(scratch, built):
    with Fleet(scratch) as fleet:
        fleet.revision = lay_out(fleet, built).commit()
        fleet.serve()
        yield fleet


def test_time_tells_tests_apart(fleet):
    store = fleet.service("store", f"{java()} -cp build/shop.jar shop.Store")
    assert "Pawmark" not in store.get("/threads")
    paths = [
        "net",
        "gross",
        "cached",
        "cached-again",
        "peek",
        "hours",
        "motto",
        "stock",
        "net-again",
    ]
    for test in paths:
        with fleet.testing(test):
            store.get(f"/{test.removesuffix('-again')}")
    assert store.stop() == 128 + signal.SIGTERM
    assert fleet.due() == {}
    prices = "src/shop/Prices.java"
    assert fleet.due_after(prices, "return 10", "return 11") == {"net", "net-again"}
    assert fleet.due_after(prices, "return 33", "return 34") == {"cached", "cached-again", "peek"}
    assert fleet.due_after("src/shop/Stock.java", "44", "45") == {"stock", "net-again"}
    assert fleet.due_after("src/shop/motto.txt", "cheap", "dear") == set(paths[-3:])
    assert fleet.due_after("hours.txt", "9", "8") == set(paths[-4:])


def test_the_stock_agent_keeps_concurrent_tests_apart(fleet):
    # It starts faster with only what this service needs.
    settings = {f"OTEL_{it}_EXPORTER": "none" for it in ("TRACES", "METRICS", "LOGS")}
    settings.update(
        OTEL_TRACES_SAMPLER="always_off",
        OTEL_INSTRUMENTATION_COMMON_DEFAULT_ENABLED="false",
        OTEL_INSTRUMENTATION_JAVA_HTTP_SERVER_ENABLED="true",
        OTEL_INSTRUMENTATION_EXECUTORS_ENABLED="true",
    )
    command = f"{java('25')} -javaagent:{library('opentelemetry-javaagent')} -cp build/shop.jar"
    store = fleet.service("store", f"{command} shop.Store", **settings)
    store.get("/net")
    runs = {it: fleet.begin(it) for it in ("north", "south", "east", "west")}
    with ThreadPoolExecutor(len(runs)) as pool:
        answers = pool.map(lambda it: store.get(f"/{it}", runs[it]), runs)
        assert list(answers) == ["1", "2", "3", "4"]
    for run in runs.values():
        fleet.end(run)
    assert fleet.due() == {}
    assert fleet.services()["store"]["baggage"]
    for number, test in enumerate(runs, 1):
        assert fleet.due_after("src/shop/Store.java", f"return {number};", "return 0;") == {test}


def test_the_environment_alone_is_enough(fleet, built):
    store = fleet.launch(
        f"{java('8')} -cp shop.jar shop.Store",
        folder="build",
        JAVA_TOOL_OPTIONS=agent(built),
        PAWMARK_SERVICE="store",
        PAWMARK_COLLECTOR=fleet.collector.url,
        PAWMARK_TOKEN=fleet.token,
        PAWMARK_REVISION=fleet.revision,
    )
    fleet.wait_for("store")
    for test in "net", "gross":
        with fleet.testing(test):
            store.get(f"/{test}")
    store.stop()
    assert fleet.due_after("src/shop/Prices.java", "return 12", "return 13") == {"gross"}
