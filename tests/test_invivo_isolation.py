"""Nothing that an in-vivo test does may reach production."""

import pytest
from production import SOURCES, Production


@pytest.fixture(params=["system", "25"])
def production(request, scratch):
    with Production(scratch, request.param) as it:
        yield it


def each_once(production, fields, tests, before="", after="", options=""):
    """Runs each test, a body that has `app`, on one `App`. `after` then checks production."""
    bound = "".join(
        f'@InVivo(test = "Checks", method = "{name}") void {name}() {{}}\n' for name in tests
    )
    calls = "".join(f'Live.until("#{name}\\"", app::{name});\n' for name in tests)
    main = f'App app = new App(); {before} {calls} {after} System.out.print("done");'
    production.program(
        f"{fields} App() throws Exception {{}} {bound}"
        f"public static void main(String[] words) throws Exception {{ {main} }}",
        "".join(f"static void {it}(App app) throws Throwable {{ {tests[it]} }}\n" for it in tests),
    )
    assert production.live(f"{options} App").out == "done"
    return {name: " ".join(sorted(said)) for name, said in production.outcomes().items()}


@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_the_copy_is_faithful_and_is_the_tests_own(production, collector):
    fields = """
        record Pair(App app, double weight) {}
        enum Level { LOW, HIGH }
        enum Registry { ONE; int count = 1; }
        static class Base { private long hidden = 1; long base() { return hidden; } }
        static class Sub extends Base { long hidden = 2; }
        Object key = new Object(); App self = this; int calls; char letter = '\\uffff';
        float half = -0.5f;
        Pair pair = new Pair(this, Double.NaN); Sub sub = new Sub();
        int hash = System.identityHashCode(this);
        Set<Object> set = new HashSet<>(List.of(key, this, Level.HIGH));
        Map<Object, String> byIdentity = new IdentityHashMap<>(Map.of(key, "key"));
        Map<Object, String> weak = new WeakHashMap<>(Map.of(key, "weak"));
        EnumMap<Level, String> levels = new EnumMap<>(Map.of(Level.LOW, "low"));
        List<String> one = List.of("one"), empty = new ArrayList<>();
        IntSupplier count = () -> ++calls; long[][] grid = {{1, 2}, {3}};
        Registry registry = Registry.ONE;
        IntBuffer direct = ByteBuffer.allocateDirect(8).asIntBuffer().put(1, 7);
        Throwable error = new Error("kept"); Lock lock = new ReentrantLock(true);
        ThreadLocal<List<String>> local = ThreadLocal.withInitial(() -> empty);
    """
    tests = {
        "identity": """Live.check(app.self == app && app.pair.app() == app, "cycles");
            Live.check(System.identityHashCode(app) == app.hash, "hash");
            Live.check(app.set.remove(app.key) && app.set.remove(app)
                && app.set.remove(App.Level.HIGH), "set");
            Live.check(app.byIdentity.remove(app.key) == "key"
                && app.weak.remove(app.key) == "weak", "maps");""",
        "values": """Live.check(app.letter == 0xffff && app.half == -0.5f
                && Double.isNaN(app.pair.weight()), "numbers");
            Live.check(app.sub.hidden == 2 && app.sub.base() == 1
                && app.grid[1][0]++ == 3, "fields");
            Live.check(app.one.size() == 1
                && app.levels.remove(App.Level.LOW) == "low", "collections");
            Live.check(app.error.getMessage() == "kept" && app.lock.tryLock(), "others");
            app.local.get().add("x"); Live.check(app.empty.size() == 1, "local");""",
        "lambda": 'Live.check(app.count.getAsInt() == 1 && app.calls == 1, "lambda");',
        "singleton": """App.Registry.valueOf("ONE").count++;
            EnumSet.allOf(App.Registry.class).forEach(it -> it.count++);
            Live.check(app.registry == App.Registry.ONE && app.registry.count == 3, "enum");""",
        "memory": 'Live.check(app.direct.get(1) == 7, "read"); app.direct.put(1, 8);',
    }
    after = """Live.check(app.set.size() == 3
            && app.weak.size() + app.byIdentity.size() + app.levels.size() == 3, "sizes");
        Live.check(app.calls == 0 && app.grid[1][0] == 3 && app.empty.isEmpty()
            && app.lock.tryLock(), "values");
        Live.check(Registry.valueOf("ONE") == Registry.ONE && Registry.ONE.count == 1
            && app.direct.get(1) == 7, "rest");"""
    found = each_once(production, fields, tests, after=after, options=f"-XX:+Use{collector}GC")
    assert found == dict.fromkeys(tests, "passed")


def test_the_jdks_caches_get_none_of_a_tests_objects(production):
    fields = """
        sealed interface Kind {}
        enum Role implements Kind { USER, ADMIN; final List<String> rights = new ArrayList<>(); }
        @java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy.RUNTIME)
        @interface Needs { Role value(); Role[] others() default Role.USER; }
        @Needs(Role.ADMIN) static class Page {}
        static boolean isGuarded() {
            Needs needs = Page.class.getAnnotation(Needs.class);
            return needs.value() == Role.ADMIN && needs.others()[0] == Role.USER;
        }
        static final ClassValue<List<String>> NOTES = new ClassValue<>() {
            protected List<String> computeValue(Class<?> type) { return new ArrayList<>(); }
        };
        Currency currency = Currency.getInstance("EUR");
    """
    tests = {
        "annotation": 'Live.check(App.isGuarded(), "annotation");',
        "note": 'App.NOTES.get(App.class).add("test");',
        "currency": 'Live.check(app.currency == Currency.getInstance("EUR"), "currency");',
    }
    expected = dict.fromkeys(tests, "passed")
    after = 'Live.check(isGuarded() && NOTES.get(App.class).isEmpty(), "caches");'
    if production.jdk == "25":
        fields += """static int fee(Kind kind) {
            return switch (kind) { case Role.USER -> 1; case Role.ADMIN -> 2; };
        }"""
        tests["match"] = "App.fee(App.Role.ADMIN);"
        expected["match"] = "the test tried to match a pattern against the copy of an enum constant"
        after += 'Live.check(fee(Role.ADMIN) == 2, "switch");'
    assert each_once(production, fields, tests, "NOTES.get(App.class);", after) == expected


def test_copies_leave_production_its_direct_memory(production):
    after = """Live.until(() -> Live.verdicts().lines().count() > 10, app::reads);
        ByteBuffer.allocateDirect(2 << 20);"""
    options = "-XX:MaxDirectMemorySize=4m -XX:+DisableExplicitGC"
    fields = "ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 20).put(9, (byte) 7);"
    tests = {"reads": 'Live.check(app.buffer.get(9) == 7, "read"); app.buffer.put(9, (byte) 0);'}
    assert each_once(production, fields, tests, after=after, options=options) == {"reads": "passed"}


def test_what_only_the_caller_had_is_no_failure(production):
    fields = 'static class Broken { static int size = Integer.parseInt(""); }'
    tests = {"monitor": "app.notifyAll();"}
    assert "needs a monitor" in each_once(production, "", tests)["monitor"]
    found = each_once(production, fields, {"broken": "new App.Broken();"})
    assert "a class could not be initialised" in found["broken"]


def test_a_redeployed_application_is_let_go(production):
    production.program(
        """public static class Web implements Runnable {
            static List<String> names = new ArrayList<>();
            @InVivo(test = "App$Web", method = "reads") public void run() {}
            static void reads() { names.size(); }
        }
        static WeakReference<Object> deploy() throws Exception {
            var loader = new URLClassLoader(new URL[] {new File("app").toURI().toURL()}, null);
            Runnable web = (Runnable) loader.loadClass("App$Web").getConstructor().newInstance();
            long before = Live.verdicts().lines().count();
            Live.until(() -> Live.verdicts().lines().count() > before + 3, web);
            return new WeakReference<>(loader);
        }
        public static void main(String[] words) throws Exception {
            WeakReference<Object> first = deploy();
            deploy();
            Live.until(() -> first.refersTo(null), System::gc);
        }""",
        "",
    )
    production.live()
    assert production.outcomes() == {"reads": {"passed"}}


def test_statics_are_isolated(production):
    fields = """
        static class Base {
            static long total = 5; static double rate = 0.5; static boolean open = true;
        }
        static class Sub extends Base {}
        interface Shared { List<String> NAMES = new ArrayList<>(List.of("a")); }
        static App current; static final int[] SLOTS = {1};
        static void spend() { Sub.total--; Base.rate *= 2; Base.open = false; SLOTS[0]++; }
        static int late = 1; static void huge() { int sum = 0; %s late = sum; }
    """ % ("sum += late; " * 1200)
    tests = {
        "numbers": """App.spend();
            Live.check(App.Base.total == 4 && App.Sub.rate == 1 && !App.Base.open
                && App.SLOTS[0] == 2, "own writes");""",
        "objects": """Live.check(App.current == app, "one copy"); App.current = null;
            App.Shared.NAMES.clear(); Live.check(App.current == null, "own write");""",
        "reflection": '((int[]) App.class.getDeclaredField("SLOTS").get(null))[0] = 9;',
        "setter": 'App.class.getDeclaredField("late").setInt(null, 9);',
        "large": "App.huge();",
    }
    after = """Live.check(Base.total == 5 && Base.rate == 0.5 && Base.open
            && SLOTS[0] == 1, "numbers");
        Live.check(current == app && Shared.NAMES.size() == 1 && late == 1, "objects");"""
    assert each_once(production, fields, tests, "current = app;", after) == {
        **dict.fromkeys(["numbers", "objects", "reflection"], "passed"),
        "setter": "the test tried to set a static field by reflection",
        "large": "the test tried to call a method that is too large to be isolated",
    }


def test_statics_in_loops_are_isolated_and_traces_keep_their_lines(production):
    fields = """
        static int total; static int[] missing;
        static class Adder { Adder(int times) { while (times-- > 0) total++; } }
        static int add(int times) {
            do {
                try {
                    synchronized (new Object()) {
                        switch (times) { case 1: total += 10; case 2: total += 1 / (times - 2); }
                    }
                } catch (Exception it) { total += it.getStackTrace()[0].getLineNumber(); }
            } while (--times > 0);
            return total;
        }
        static String fail() {
            try { while (true) missing[0]++; } catch (Exception it) { return it.getMessage(); }
        }
    """
    tests = {"loops": 'new App.Adder(2); Live.check(App.add(2) == 2 + 8 + 9, "own sum");'}
    after = """Live.check(total == 0, "untouched"); new Adder(2);
        Live.check(add(2) == 2 + 8 + 9 && fail().contains("App.missing"), "production's way");"""
    assert each_once(production, fields, tests, after=after) == {"loops": "passed"}


def test_a_denied_spawn_leaves_standard_input_open(production):
    tests = {"spawn": 'new ProcessBuilder("touch", "made").start();', "read": "System.in.read();"}
    after = """Live.check(System.in.read() == -1 && !new File("made").exists(), "input");
        Live.check(new ProcessBuilder("true").start().waitFor() == 0, "spawn");"""
    assert each_once(production, "", tests, after=after) == {
        "spawn": "the test tried to start a process",
        "read": "the test tried to take over a standard stream",
    }


def test_a_class_that_a_test_initialises_stays_usable(production):
    fields = """
        static List<String> registry = new ArrayList<>();
        public static class Lazy {
            static final ExecutorService POOL = Executors.newSingleThreadExecutor();
            public static final List<String> NAMES = registry;
            static final Thread WRITER = new Thread();
            static {
                try {
                    Files.writeString(Path.of("cache"), POOL.submit("warm"::toString).get());
                } catch (Exception error) { throw new Error(error); }
            }
        }
    """
    production.keeps_tests_apart = True
    tests = {
        "shared": 'App.Lazy.NAMES.add("test");',
        "own": 'class Own { static { new File("made").mkdir(); } } new Own();',
    }
    after = """Live.check(Lazy.NAMES == registry && registry.isEmpty()
            && !new File("made").exists(), "state");
        Live.check(Files.readString(Path.of("cache")).equals("warm"), "file");
        String own = Lazy.POOL.submit(() ->
            Files.readString(Path.of("/proc/thread-self/status"))).get();
        Function<String, String> filters =
            it -> it.replaceAll("(?s).*(Seccomp_filters:\\\\s*\\\\d+).*", "$1");
        String main = Files.readString(Path.of("/proc/self/status"));
        Live.check(filters.apply(own).equals(filters.apply(main)), own);
        Thread writer = Lazy.WRITER, mine = Thread.currentThread();
        Live.check(!writer.isDaemon() && writer.getThreadGroup() == mine.getThreadGroup()
            && writer.getContextClassLoader() == mine.getContextClassLoader(), "thread");
        Lazy.POOL.shutdown();"""
    found = each_once(production, fields, tests, after=after)
    assert found["shared"] == "passed"
    assert "the test tried to change a file" in found["own"]


def test_a_first_use_of_shared_pools_leaves_them_working(production):
    tests = {
        "stream": "IntStream.range(0, 100_000).parallel().sum();",
        "common": "ForkJoinPool.commonPool().submit(() -> 1).get();",
        "delayed": "new CompletableFuture<>().orTimeout(1, TimeUnit.MILLISECONDS).get();",
    }
    after = """Live.check(IntStream.range(0, 100_000).parallel().count() == 100_000, "stream");
        ForkJoinPool.commonPool().submit(() -> Files.writeString(Path.of("common"), "")).get();
        new CompletableFuture<>().completeOnTimeout(1, 1, TimeUnit.MILLISECONDS).get();"""
    if production.jdk == "25":
        tests["virtual"] = "Thread.startVirtualThread(() -> {}).join();"
        after += """Executors.newVirtualThreadPerTaskExecutor()
            .submit(() -> Files.writeString(Path.of("v"), "")).get();"""
    found = each_once(production, "", tests, after=after)
    assert found == dict.fromkeys(tests, "the test tried to hand work to another thread")


def test_shared_streams_and_sockets_are_left_alone(production):
    fields = """
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Socket socket = new Socket(server.getInetAddress(), server.getLocalPort());
        OutputStream wire = socket.getOutputStream();
        OutputStream log = new BufferedOutputStream(new FileOutputStream("log"));
        InputStream source = new FileInputStream("App.java"); PrintStream out = System.out;
    """
    tests = {
        "buffer": """app.log.write(1); app.out.print("x"); System.out.print("x");
            new Error().printStackTrace();""",
        "flush": "app.log.write(1); try { app.log.close(); } catch (Throwable ignored) {}",
        "send": "try { app.wire.write(1); } catch (RuntimeException ignored) {}",
        "close": "app.socket.close();",
        "standard": "new FileOutputStream(FileDescriptor.out).close();",
        "position": "app.source.read();",
        "connect": 'new Socket(InetAddress.getLoopbackAddress(), Integer.getInteger("port"));',
        "write": 'Files.writeString(Path.of("App.java"), "");',
        "delete": 'new File("App.java").delete();',
        "own": """Live.check(Files.readString(Path.of("App.java")).startsWith("import"), "read");
            try (var all = Files.list(Path.of("."))) { all.count(); } UUID.randomUUID();""",
    }
    before = 'System.setProperty("port", "" + app.server.getLocalPort());'
    after = """app.log.close(); app.wire.write(7); app.socket.close();
        Live.check(Arrays.equals(app.server.accept().getInputStream().readAllBytes(),
            new byte[] {7}), "socket");
        Live.check(new File("log").length() == 0 && app.source.read() == 'i'
            && new File("App.java").exists(), "files");"""
    found = each_once(production, fields, tests, before, after)
    assert {name for name, said in found.items() if said == "passed"} == {"buffer", "own"}
    assert all(
        said.startswith(("passed", "the test tried", "the test used")) for said in found.values()
    )


def test_nothing_escapes_to_an_executor_or_a_mapped_file(production):
    fields = """
        static volatile boolean escaped;
        static final ScheduledExecutorService POOL = Executors.newScheduledThreadPool(1);
        static final Cleaner CLEANER = Cleaner.create(); Timer timer = new Timer(true);
        MappedByteBuffer map = new RandomAccessFile("map",
            "rw").getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 4);
    """
    tests = {
        "executor": "App.POOL.execute(() -> App.escaped = true);",
        "shutdown": "App.POOL.shutdownNow();",
        "timer": """app.timer.schedule(
            new TimerTask() { public void run() { App.escaped = true; } }, 0);""",
        "thread": "new Thread(() -> App.escaped = true).start();",
        "interrupt": "Thread.getAllStackTraces().keySet().forEach(Thread::interrupt);",
        "cleaner": "App.CLEANER.register(new Object(), () -> App.escaped = true);",
        "finalizer": "new Object() { protected void finalize() { App.escaped = true; } };",
        "map": 'app.map.putInt(0, 9); Live.check(app.map.getInt(0) == 9, "own write");',
    }
    after = """System.gc(); System.runFinalization(); POOL.submit(() -> {}).get(); POOL.shutdown();
        Live.check(!escaped && Arrays.equals(Files.readAllBytes(Path.of("map")), new byte[4]),
            "escape");"""
    found = each_once(production, fields, tests, "POOL.submit(() -> {}).get();", after)
    assert {name for name, said in found.items() if said == "passed"} == {"finalizer", "map"}
    assert all(
        said.startswith(("passed", "the test tried", "the test used")) for said in found.values()
    )


def test_a_test_cannot_end_the_jvm(production):
    tests = {
        "exit": "try { System.exit(3); } catch (Throwable ignored) {}",
        "halt": "Runtime.getRuntime().halt(3);",
    }
    assert each_once(production, "", tests) == dict.fromkeys(tests, "the test tried to end the JVM")


def test_a_test_that_hangs_is_ended_and_disabled(production):
    production.configure(timeout_ms=300)
    tests = {
        "spins": "synchronized (App.class) { while (true) {} }",
        "waits": "new CountDownLatch(1).await();",
        "catches": "while (true) { try { Thread.sleep(1000); } catch (Throwable ignored) {} }",
        "later": "",
    }
    found = each_once(production, "", tests, after="synchronized (App.class) {}")
    assert {found[it] for it in ("spins", "waits", "catches")} == {
        "the test reached timeout-ms, which is 300"
    }
    assert production.counts()["spins"]["disabled"] == "it did not end within 300 ms"
    assert len(production.verdicts("#spins")) == 1


@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_wreckers_leave_busy_threads_with_the_same_results(production, collector):
    production.compile(SOURCES / "Bank.java", SOURCES / "Wrecker.java")
    wrecked = production.live(f"-XX:+Use{collector}GC -Xlog:gc=off Bank verdicts 100")
    plain = production.shell(f"java -cp app Bank rounds {wrecked.out.split()[0]}")
    assert (plain.code, plain.out) == (0, wrecked.out)
    counts = production.counts()
    assert counts["state"]["passed"] > 0
    assert counts["effects"]["inconclusive"] > 0
    assert counts["state"]["failed"] + counts["effects"]["failed"] == 0
