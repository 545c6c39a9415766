"""Bindings, policies, pauses and verdicts of in-vivo tests."""

import json
import os
import pwd
import shutil
import subprocess
import zipfile

import pytest
from harness import REPOSITORY, wait_until
from jvm import JUNIT_5, QUICK, JvmProject, java_home, pom
from production import Production

MAIN = "public static void main(String[] words) throws Exception"


@pytest.fixture
def production(scratch):
    with Production(scratch) as it:
        yield it


def bind(method, test, more=""):
    return f'[[invivo.bind]]\nmethod = "{method}"\ntest = "{test}"\n{more}\n'


def test_a_test_gets_the_receiver_and_the_arguments(production):
    production.keeps_tests_apart = True
    production.configure(bind("App#scale(double, long)", "Checks#scales"))
    production.program(
        f"""public String name = "app";
        @InVivo(test = "Checks", method = {{"all", "first"}})
        synchronized void add(long count, char unit, int[] rest) {{ while (count < 0) count++; }}
        static double scale(double by, long size) {{ return by * size; }}
        static void scale(String other) {{}}
        {MAIN} {{
            Live.until("#all", () -> new App().add(1L << 40, 'g', new int[] {{3}}));
            Live.until("#first", () -> new App().add(0, 'x', null));
            Live.until("#scales", () -> {{ scale(""); Live.check(scale(0.5, 4) == 2,
                "result"); }});
        }}""",
        """static void all(App app, long count, char unit, int[] rest) {
            Live.check(unit == 'x' || count == 1L << 40 && unit == 'g'
                && rest[0] == 3, "arguments");
        }
        void first(App app) { Live.check(app.name == "app", "receiver"); }
        static void scales(double by, long size) { Live.check(by == 0.5
            && size == 4, "static"); }""",
    )
    production.live()
    assert production.outcomes() == {name: {"passed"} for name in ("all", "first", "scales")}
    assert production.counts()["scales"]["method"] == "App#scale(double, long)"


def test_a_binding_that_cannot_work_is_reported(production):
    production.keeps_tests_apart = True
    production.configure(bind("App#gone", "Checks#fine") + bind("Absent#run", "Checks#fine"))
    production.program(
        f"""int secret;
        @InVivo(test = "Missing", method = "lost") void a() {{}}
        @InVivo(test = "Checks", method = {{"typo", "unfit", "nosy"}}) void b() {{}}
        {MAIN} {{
            new App().a();
            for (String it : List.of("#unfit", "#nosy")) Live.until(it, new App()::b);
        }}""",
        "static void unfit(String text) {} static void nosy(App app) { app.secret++; }",
    )
    said = production.live().err
    for text in (
        "Checks#fine at App#gone matches no method",
        "Checks#fine at Absent#run matches no method",
        "the class Missing is not found; add its folder or its jar to class-path",
        "Checks must declare one method typo",
        "Checks#unfit at App#b() is disabled: its parameters must be",
        "may use what is not public",
    ):
        assert text in said
    production.configure()
    production.program(f"{MAIN} {{ System.exit(7); }}", "")
    result = production.shell("pawmark invivo -- env java -cp app App")
    assert result.code == 7
    assert "no method with an in-vivo test was loaded" in result.err


def test_mistakes_in_the_settings_are_named(production):
    for more, settings, text in (
        ("", {"probability": 2}, "pawmark.toml:2: 2 is no share"),
        ("", {"timeout_ms": 0}, "give a whole number from 1"),
        ("", {"pause": "some"}, '"all", "none" or a list'),
        ("", {"probabilty": 1}, "did you mean `probability`?"),
        (bind("add", "Checks#a"), {}, "`add` names no method"),
    ):
        production.configure(more, **settings)
        result = production.shell("pawmark invivo -- touch ran")
        assert (result.code, text in result.err) == (2, True)
    assert not (production.root / "ran").exists()


POLICIES = f"""
    public static class Even implements Predicate<Object[]> {{
        public boolean test(Object[] values) {{ return (int) values[0] % 2 == 0; }}
    }}
    @InVivo(test = "Checks", method = "even", policy =
        "App.Even") static void picky(int number) {{}}
    @InVivo(test = "Checks", method = "any") static void plain(int number) {{}}
    static void never() {{}}
    static int next;
    {MAIN} {{
        Live.until("#any", () -> {{ never(); never(); plain(1); }});
        if (words.length > 0) Live.until("#even", () -> picky(++next < 20 ? 1 : 2));
        for (int number : new int[] {{1, 1, 1, -5, -6, -7, 1,
            -5}}) {{ plain(number); never(); Thread.sleep(20); }}
        if (words.length > 0) Live.until(() -> Live.verdicts().split("#any").length > 2, () ->
            plain(-9));
    }}"""
ANY = 'static void any() {} static void even(int it) { Live.check(it == 2, "odd"); }'


def test_novelty_probability_and_a_policy_choose_the_calls(production):
    production.configure(bind("App#never", "Checks#any", "probability = 0"), novel=True)
    production.program(POLICIES, ANY)
    production.live("App all")
    assert sorted((it["method"], it["verdict"]) for it in production.verdicts()) == [
        ("App#picky(int)", "passed"),
        ("App#plain(int)", "passed"),
        ("App#plain(int)", "passed"),
    ]
    assert production.counts()["even"]["skipped"]["policy"] > 0


@pytest.mark.parametrize("probability", [0.001, 0.05])
def test_the_probability_is_the_share_of_calls(production, probability):
    """A policy that declines counts them. The bounds are eight standard deviations away."""
    production.configure(probability=probability, policy="App$Count")
    production.program(
        f"""static int seen;
        public static class Count implements Predicate<Object[]> {{
            public boolean test(Object[] values) {{ seen++; return false; }}
        }}
        @InVivo(test = "Checks", method = "any") static void call() {{}}
        {MAIN} {{
            for (int count = 0; count < {round(400 / probability)}; count++) call();
            System.out.println(seen);
        }}""",
        ANY,
    )
    assert 240 < int(production.live().out) < 560


@pytest.mark.parametrize("limit", [{"max_per_minute": 1}, {"budget": 1e-9}], ids=str)
def test_a_limit_closes_the_gates(production, limit):
    production.configure(**limit)
    production.program(POLICIES, ANY)
    production.live()
    assert len(production.verdicts()) == 1


def test_the_switch_reaches_a_running_process(production):
    production.program(
        f"""@InVivo(test = "Checks", method = "any") static void call() {{}}
        {MAIN} {{
            for (String line; (line = new Scanner(System.in).nextLine()).length() > 0; ) {{
                for (int count = 0; count < 20; count++) {{ call(); Thread.sleep(2); }}
                System.out.println(line);
            }}
        }}""",
        ANY,
    )

    def tests_run():
        before = len(production.verdicts())
        process.stdin.write("go\n")
        process.stdin.flush()
        assert process.stdout.readline() == "go\n"
        return len(production.verdicts()) > before

    production.edit("pawmark invivo off")
    process = production.start("exec pawmark invivo -- java -cp app App", stdin=subprocess.PIPE)
    try:
        assert not tests_run()
        production.edit("pawmark invivo on")
        wait_until(tests_run)
        production.edit("pawmark invivo off")
        wait_until(lambda: not any(tests_run() for _ in range(10)))
        process.stdin.write("\n")
    finally:
        assert production.finish(process).code == 0


LOCKS = {
    "monitor": "synchronized (app) { %s }",
    "contended": "synchronized (app) { app.wait(1); %s }",
    "static": "synchronized (App.class) { %s }",
    "lock": "app.lock.lock(); %s app.lock.unlock();",
    "unowned": "app.lock.lock(); app.own(null); %s app.own(Thread.currentThread()); "
    "app.lock.unlock();",
    "readers": "app.both.readLock().lock(); %s app.both.readLock().unlock();",
    "stamped": "long stamp = app.stamped.writeLock(); %s app.stamped.unlock(stamp);",
}


@pytest.mark.parametrize(
    ("jdk", "start"),
    [("system", "new Thread(work).start()"), ("25", "Thread.startVirtualThread(work)")],
)
def test_a_state_is_skipped_while_another_thread_holds_its_lock(scratch, jdk, start):
    halfway = "app.left++; held.release(); go.acquire(); app.right++;"
    cases = "".join(
        f"hold(app, () -> {{ {it % halfway} return null; }});\n" for it in LOCKS.values()
    )
    with Production(scratch, jdk) as production:
        production.program(
            f"""int left, right; Lock lock = new ReentrantLock();
                StampedLock stamped = new StampedLock();
            ReadWriteLock both = new ReentrantReadWriteLock();
            static Semaphore held = new Semaphore(0), go = new Semaphore(0);
            @InVivo(test = "Checks", method = "whole") void call(int round) {{}}
            void own(Thread thread) throws Exception {{
                var sync = ReentrantLock.class.getDeclaredField("sync");
                var owner =
                    AbstractOwnableSynchronizer.class.getDeclaredField("exclusiveOwnerThread");
                sync.setAccessible(true); owner.setAccessible(true);
                owner.set(sync.get(lock), thread);
            }}
            static void hold(App app, Callable<Object> update) throws Exception {{
                FutureTask<Object> work = new FutureTask<>(update); {start}; held.acquire();
                for (int count = 0; count < 20; count++) {{ app.call(0); Thread.sleep(2); }}
                go.release(); work.get();
            }}
            {MAIN} {{
                App app = new App(); {cases}
                app.lock.lock(); synchronized (app) {{ Live.until("#whole", () -> app.call(1)); }}
            }}""",
            """static void whole(App app) {
                app.lock.lock(); Live.check(app.left == app.right, "torn");
            }""",
        )
        production.live("--add-opens java.base/java.util.concurrent.locks=ALL-UNNAMED App")
        assert production.outcomes() == {"whole": {"passed"}}
        assert production.counts()["whole"]["skipped"] == {"torn": 20 * len(LOCKS)}


@pytest.mark.parametrize(
    ("jdk", "pause", "stops"),
    [
        ("system", "all", True),
        ("system", ["count*"], True),
        ("system", ["other"], False),
        ("system", "none", False),
        ("25", "all", True),
        ("25", ["virtual"], True),
        ("25", ["count*"], False),
    ],
    ids=str,
)
def test_the_chosen_threads_stand_still_during_a_checkpoint(scratch, jdk, pause, stops):
    start = (
        'new Thread(count, "counter").start()'
        if jdk == "system"
        else "Thread.startVirtualThread(count)"
    )
    enough = "lines().count() > 30" if stops else 'contains("moved")'
    with Production(scratch, jdk) as production:
        production.configure(pause=pause)
        # Many objects are read between the first counter and the last.
        production.program(
            f"""AtomicLong first = new AtomicLong();
                Object[] filler = Stream.generate(Object::new).limit(9000).toArray();
            AtomicLong[] last = {{new AtomicLong()}}; static volatile boolean ends;
            @InVivo(test = "Checks", method = "still") void call() {{}}
            {MAIN} {{
                App app = new App();
                Runnable count = () -> {{ while (!ends) {{
                    app.first.incrementAndGet(); app.last[0].incrementAndGet(); }} }};
                {start};
                Live.until(() -> Live.verdicts().{enough}, app::call);
                ends = true;
            }}""",
            """static void still(App app) {
                Live.check(app.last[0].get() <= app.first.get(), "moved");
            }""",
        )
        production.live()
        assert ("java.lang.AssertionError: moved" in production.outcomes()["still"]) != stops


def test_limits_make_a_verdict_inconclusive(production):
    app = f"""
        static class Item {{ int size() {{ return parts.size(); }} List<String> parts =
            List.of(); }}
        Item store = new Item(); static int level;
        @InVivo(test = "Checks", method = "many") static void many(Object it) {{}}
        @InVivo(test = "Checks", method = "large") static void large(Object it) {{}}
        @InVivo(test = "Checks", method = "omitted") void omitted() {{}}
        @InVivo(test = "Checks", method = "late") static void late() {{}}
        {MAIN} {{
            Object items = Stream.generate(Item::new).limit(Integer.parseInt(words[0])).toArray();
            Live.until("#many", () -> many(items));
            Live.until("#large", () -> large(new long[200_000]));
            Live.until("#omitted", new App()::omitted);
            Live.until("\\"failed", App::late);
        }}"""
    checks = """static void many() {} static void large() {} static void omitted(App app) {
            app.store.size(); }
        static void late() { Live.check(App.level > 0, "low"); }"""
    production.configure(max_objects=100, max_megabytes=1, omit=["App.store"])
    production.program(app, checks)
    production.live("App 200")
    assert production.outcomes() == {
        "many": {
            "the state has more than 100 objects, many of them of App$Item; "
            "raise max-objects, or omit what leads to them"
        },
        "large": {"the state's arrays pass max-megabytes, which is 1"},
        "omitted": {"the test used a App$Item, which is left out of the copy"},
        "late": {
            "the test failed, but App.level was read later than the rest; "
            "next time it is read with it",
            "java.lang.AssertionError: low",
        },
    }
    production.edit("rm -r .pawmark")
    production.configure(max_pause_ms=1, max_objects=1_000_000, max_megabytes=100)
    production.live("App 900000")
    assert production.outcomes()["many"] == {"the pause reached max-pause-ms, which is 1"}


def test_without_confinement_no_test_runs_unless_the_user_opts_out(production):
    # The kernel allows a thread one supervisor, so this stands for one that has none to give.
    production.write(
        {
            "taken.c": """
            #include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <fcntl.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            int main(int count, char **words) {
                struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
                struct sock_fprog filter = {1, &allow};
                prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                fcntl(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                    SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter), F_SETFD, 0);
                return execvp(words[1], words + 1);
            }"""
        }
    )
    production.program(
        f"""@InVivo(test = "Checks", method = "any") static void call() {{}}
        {MAIN} {{ call(); if (words.length > 0) Live.until("#any", App::call); }}""",
        ANY,
    )
    refused = production.shell("cc taken.c -o taken && pawmark invivo -- ./taken java -cp app App")
    assert (refused.code, production.verdicts()) == (0, [])
    assert "set confine = false" in refused.err
    production.edit("pawmark invivo --no-confine -- ./taken java -cp app App wait")
    assert production.outcomes() == {"any": {"passed"}}


def test_an_old_jdk_runs_as_it_did(production):
    old = java_home("8") / "bin" / "java"
    result = production.shell(f"pawmark invivo -- {old} -version")
    assert (result.code, "they need JDK 17 or later" in result.err) == (0, True)


SHOP = f"""
    enum Size {{ SMALL, LARGE; static final Set<Size> ALL = new HashSet<>(List.of(values())); }}
    Currency currency = Currency.getInstance("EUR");
    Set<Object> kinds = new HashSet<>(List.of(App.class, Line.class, Size.class));
    record Line(String name, Size size, double price) {{}}
    interface Named {{ String name(); }}
    static Map<Size, Integer> stock = new HashMap<>(Map.of(Size.LARGE, 2));
    @Redact String card = "4111-secret"; String password = "hunter2"; int pin = 4711;
    Set<Object> lines = new HashSet<>(List.of(new Line("<b>é🐾", Size.LARGE, 1.5), this));
    java.time.LocalDate day = java.time.LocalDate.of(2020, 1, 2); Class<?> kind = int.class;
    Comparator<String> order = Comparator.comparing(String::length).reversed();
    DoubleUnaryOperator tax = plus(5, true); Supplier<List<String>> make = ArrayList::new;
    static DoubleUnaryOperator plus(int more, boolean adds) {{ return it ->
        adds ? it + more : it; }}
    Named proxy = (Named) java.lang.reflect.Proxy.newProxyInstance(
        App.class.getClassLoader(), new Class<?>[] {{Named.class}}, (self, method, none) ->
            "proxy");
    ByteBuffer direct = ByteBuffer.allocateDirect(1).put(0, (byte) 5);
    ExecutorService pool = Executors.newCachedThreadPool();
    @InVivo(test = "Checks", method =
        "sells") int sell(int count) {{ return stock.get(Size.LARGE) - count; }}
    {MAIN} {{
        stock.put(Size.LARGE, 1);
        App app = new App(); int[] count = {{0}};
        Live.until(() -> Live.verdicts().split("\\"failed").length > 2, () ->
            app.sell(2 + count[0]++ % 2));
        Live.until("nothing", () -> app.sell(0));
    }}"""
SELLS = """static void sells(App app, int count) {
    Live.check(count > 0, "nothing");
    Live.check(app.lines.contains(app)
        && app.lines.contains(new App.Line("<b>é🐾", App.Size.LARGE, 1.5)), "lines");
    Live.check(app.order.compare("a", "bb") > 0 && app.tax.applyAsDouble(2) == 7
        && app.make.get().isEmpty(), "lambdas");
    Live.check(app.day.plusDays(1).toString().equals("2020-01-03")
        && app.kind == int.class, "values");
    Live.check(app.kinds.containsAll(List.of(App.class, App.Line.class, App.Size.class)),
        "classes");
    Live.check(app.currency == Currency.getInstance("EUR"), "currency");
    Live.check(App.Size.ALL.contains(App.Size.SMALL), "constants");
    Live.check(app.proxy.name().equals("proxy") && app.direct.get(0) == 5, "others");
    Live.check(app.sell(count) >= 0, "<i>oversold</i> to " + app.card + ": " + app.sell(count));
}"""


@pytest.mark.parametrize("jdk", ["system", "25"])
def test_a_failure_is_saved_without_secrets_and_can_be_replayed(scratch, jdk):
    with Production(scratch, jdk) as production:
        production.env["JAVA_TOOL_OPTIONS"] = "-Dfile.encoding=UTF-8"
        production.configure(redact=["pin"])
        production.program(SHOP, SELLS)
        production.live()
        assert "no state is saved" in production.shell("pawmark invivo replay").err
        production.edit("rm -r .pawmark")
        said = production.live(flags="--save-state").err
        first = next(it for it in production.verdicts() if it["verdict"] == "failed")
        assert "oversold</i> to [redacted]" in first["message"]
        assert "at Checks.sells(Checks.java:" in first["stack"]
        assert said.count("oversold") == 1
        assert len(production.counts()["sells"]["causes"]) == 2
        found = production.shell("grep -rlE '4111-secret|hunter2|\"pin\",4711' .pawmark")
        assert (found.code, found.out) == (1, "")

        replay = f"pawmark invivo replay {first['cause']}"
        again = production.shell(f"{replay} --json")
        assert (again.code, json.loads(again.out)["message"]) == (1, first["message"])
        production.program(
            SHOP.replace("- count;", "* 0;").replace("int pin", "int added, pin"), SELLS
        )
        assert production.shell(f"{replay} -- java -Xss4m").code == 0
        production.program(SHOP.replace('String password = "hunter2"', "List<?> password"), SELLS)
        assert "App.password no longer has the type" in production.shell(replay).err
        production.edit(f"head -c 100 {first['state']} > cut.json")
        assert "that is no state" in production.shell("pawmark invivo replay cut.json").err


def test_one_collector_adds_up_the_instances(production):
    production.program(SHOP, SELLS)
    production.serve()
    address = f"PAWMARK_COLLECTOR={production.collector.url} PAWMARK_TOKEN={production.token}"
    lines = []
    for name in "one", "two":
        production.edit(f"mkdir {name} && cp -r app pawmark.toml {name}")
        production.edit(f"cd {name} && {address} pawmark invivo --save-state -- java -cp app App")
        lines += (
            (production.root / name / ".pawmark/invivo/verdicts.jsonl").read_text().splitlines()
        )
    counts = production.counts()["sells"]
    assert counts["instances"] == 2
    assert counts["failed"] == sum(json.loads(it)["verdict"] == "failed" for it in lines)
    assert sum(it["count"] for it in counts["causes"]) == counts["failed"]
    assert len(counts["causes"]) == 2
    assert production.shell(f"pawmark invivo replay {counts['causes'][0]['cause']}").code == 1


def test_the_api_jar_has_only_the_annotations(production):
    settings = "<settings><!-- <localRepository>/no</localRepository> -->\n"
    settings += "<localRepository> ${user.home}/own </localRepository></settings>"
    production.write({"../home/.m2/settings.xml": settings})
    jar = production.report("invivo", "api", "--install")["jar"]
    assert jar == f"{production.env['HOME']}/own/pawmark/pawmark-invivo/1/pawmark-invivo-1.jar"
    assert zipfile.ZipFile(jar).namelist() == [
        f"pawmark/invivo/{it}.class" for it in ("InVivo", "Redact")
    ]


def test_a_state_that_the_lab_has_seen_is_not_tested_again(scratch):
    project = JvmProject(scratch)
    app = f"""public class App {{
        public static void take(int number) {{}}
        {MAIN} {{ for (int it : new int[] {{500, -1}}) {{ take(it); }} }}
    }}"""
    project.write(
        {
            "pom.xml": pom(JUNIT_5),
            "pawmark.toml": "[invivo]\nprobability = 1\nbudget = 1\n"
            + bind("App#take", "AppTest#any"),
            "src/main/java/App.java": app,
            "src/test/java/AppTest.java": """class AppTest {
                @org.junit.jupiter.api.Test void takes() { RAN(takes) App.take(99); }
                static void any(int number) { throw new Error("got " + number); }
            }""",
        }
    )
    project.record("takes")
    said = project.shell("pawmark invivo -- java -cp target/classes App").err
    assert "got -1" in said
    assert "0 passed, 1 failed, 0 inconclusive, 1 seen before" in said


def test_the_example_finds_its_bug_and_replays_it(scratch):
    project = JvmProject(scratch)
    project.env["MAVEN_OPTS"] = QUICK
    shutil.copytree(REPOSITORY / "examples" / "wallet", project.root, dirs_exist_ok=True)
    # Maven finds the user's home by itself.
    project.env.update(HOME=pwd.getpwuid(os.getuid()).pw_dir, XDG_CACHE_HOME=str(scratch / "cache"))
    result = project.shell("./demo")
    assert result.code == 0
    assert "fails in that state" in result.out
    assert "cents freed in the wallet of card [redacted]" in result.out
    assert (project.root / ".pawmark/invivo/lab").read_text()
    project.edit("sed -i 's/-= hold.cents/-= hold.open()/' src/main/java/wallet/Wallet.java")
    assert "passes" in project.shell("mvn -B -q compile && pawmark invivo replay").out
