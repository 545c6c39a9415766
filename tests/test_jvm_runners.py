"""Each test framework, under each way of running it, runs the tests that an edit reaches."""

import pytest
from jvm import JUNIT_4, JUNIT_5, JUNIT_6, TESTNG, JvmProject, gradle_build, plugin, pom

SHOP = """
    public class Shop {
        public static int gross(int net) { return net * <<2|3>>; }
        public static int label() { return 1; }
        public static int rows() { return <<1|label()>>; }
        public static int setUp() { return <<1|label()>>; }
    }
"""
GROSS = "RAN(gross) if (Shop.gross(2) != 4) throw new AssertionError();"
LABEL = "RAN(label) Shop.label();"
OTHER = "public class OtherTest { @Test public void other() { RAN(other) Shop.label(); } }"

# Each class is a file of its own, after the imports.
JUPITER = {
    "imports": "import org.junit.jupiter.api.*; import java.util.stream.*;"
    "import org.junit.jupiter.params.*; import org.junit.jupiter.params.provider.*;",
    "ShopTest": f"""
        class ShopTest {{
            @Test void label() {{ {LABEL} }}
            @Nested class Inner {{ @Test void gross() {{ {GROSS} }} }}
            @Test @Disabled void disabled() {{ RAN(never) }}
            @Test void aborted() {{ Assumptions.assumeTrue(false); }}
        }}""",
    "OtherTest": OTHER,
    "RowsTest": """
        class RowsTest {
            static IntStream rows() { return IntStream.range(0, Shop.rows()); }
            @ParameterizedTest @MethodSource("rows") void row(int row) { RAN(row) }
        }""",
    "SetUpTest": """
        class SetUpTest {
            @BeforeAll static void setUp() { Shop.setUp(); }
            @TestFactory Stream<DynamicTest> made() {
                return Stream.of(DynamicTest.dynamicTest("one", () -> { RAN(served) }));
            }
        }""",
    "StepsTest": """
        @TestInstance(TestInstance.Lifecycle.PER_CLASS) class StepsTest {
            @Test void one() { RAN(step1) }
            @Test void two() { RAN(step2) Shop.rows(); }
        }""",
}
VINTAGE = {
    "imports": "import org.junit.*; import org.junit.runner.*; import org.junit.runners.*;",
    "ShopTest": f"""
        public class ShopTest {{
            @Test public void label() {{ {LABEL} }}
            @Test(timeout = 60000) public void gross() {{ {GROSS} }}
            @Test @Ignore public void disabled() {{ RAN(never) }}
            @Test public void aborted() {{ Assume.assumeTrue(false); }}
        }}""",
    "OtherTest": "public class OtherTest extends junit.framework.TestCase {"
    " public void testOther() { RAN(other) Shop.label(); } }",
    "RowsTest": """
        @RunWith(Parameterized.class) public class RowsTest {
            @Parameterized.Parameters public static Object[] rows() {
                return new Object[] {Shop.rows()}; }
            public RowsTest(int row) {}
            @Test public void row() { RAN(row) }
        }""",
    "SetUpTest": """
        @RunWith(Suite.class) @Suite.SuiteClasses(Member.class) public class SetUpTest {
            @BeforeClass public static void setUp() { Shop.setUp(); }
        }""",
    "Member": "public class Member { @Test public void served() { RAN(served) } }",
    "StepsTest": """
        @FixMethodOrder(MethodSorters.NAME_ASCENDING) public class StepsTest {
            @Test public void one() { RAN(step1) }
            @Test public void two() { RAN(step2) Shop.rows(); }
        }""",
}
NG = {
    "imports": "import org.testng.annotations.*;",
    "ShopTest": f"""
        public class ShopTest {{
            @Test public void label() {{ {LABEL} }}
            @Test public void gross() {{ {GROSS} }}
            @Test(enabled = false) public void disabled() {{ RAN(never) }}
            @Test public void aborted() {{ throw new org.testng.SkipException("not here"); }}
        }}""",
    "OtherTest": OTHER,
    "RowsTest": """
        public class RowsTest {
            @DataProvider Object[][] rows() { return new Object[][] {{Shop.rows()}, {0}}; }
            @Test(dataProvider = "rows") public void row(int row) { if (row > 0) { RAN(row) } }
        }""",
    "SetUpTest": """
        public class SetUpTest {
            @BeforeClass public void setUp() { Shop.setUp(); }
            @Test public void served() { RAN(served) }
        }""",
    "StepsTest": """
        public class StepsTest {
            @Test public void one() { RAN(step1) }
            @Test(dependsOnMethods = "one") public void two() { RAN(step2) Shop.rows(); }
        }""",
}

OLD_JUPITER = [f"org.junit.jupiter:junit-jupiter-{it}:5.3.2" for it in ("engine", "params")]
ENGINE = "org.junit.vintage:junit-vintage-engine:5.11.4"
FRESH = "<reuseForks>false</reuseForks>"
PLATFORM = "useJUnitPlatform()"

# By name: the tests, the JDK, and the build.
SET_UPS = {
    "JUnit 6 on JDK 25": (JUPITER, "25", pom(JUNIT_6)),
    "JUnit 5.3 under Surefire 2 on JDK 8": (JUPITER, "8", pom(*OLD_JUPITER, surefire="2.22.2")),
    "JUnit 5 in fresh forks": (JUPITER, "system", pom(JUNIT_5, configuration=FRESH)),
    "JUnit 4 in two forks": (VINTAGE, "25", pom(JUNIT_4, configuration="<forkCount>2</forkCount>")),
    "JUnit 4.12 under Surefire 2": (VINTAGE, "system", pom("junit:junit:4.12", surefire="2.22.2")),
    "JUnit 4 on the platform": (VINTAGE, "system", pom(JUNIT_4, ENGINE)),
    "TestNG 7": (NG, "system", pom(TESTNG)),
    "TestNG 6 under Surefire 2": (NG, "8", pom("org.testng:testng:6.14.3", surefire="2.22.2")),
    "JUnit 5 under Gradle": (JUPITER, "system", gradle_build(JUNIT_5, use=PLATFORM)),
    "JUnit 4 under Gradle": (VINTAGE, "25", gradle_build(JUNIT_4, use="exclude 'Member*'")),
    "TestNG under Gradle": (NG, "system", gradle_build(TESTNG, use="useTestNG()")),
}
ALL = "gross label other row served step1 step2"
REACHED = "gross row served step1 step2"


def lay_out(scratch, tests, jdk, build, tracer="auto"):
    project = JvmProject(scratch, jdk, tracer)
    if isinstance(build, dict):
        project.use_gradle()
    classes = {name: tests["imports"] + it for name, it in tests.items() if name != "imports"}
    project.lay_out({f"src/test/java/{name}.java": text for name, text in classes.items()})
    project.lay_out({"src/main/java/Shop.java": SHOP})
    project.lay_out(build if isinstance(build, dict) else {"pom.xml": build})
    return project


@pytest.mark.parametrize("name", SET_UPS)
def test_an_edit_selects_what_it_reaches_and_a_failure_stays(scratch, name):
    project = lay_out(scratch, *SET_UPS[name])
    project.expect(ALL)
    project.edit("echo '// Harmless.' >> src/main/java/Shop.java")
    project.expect("")
    project.apply()
    project.expect(REACHED, code=1)
    assert [it["name"] for it in project.report("status")["tests"] if it["code"] == "failed"] in (
        ["ShopTest#gross"],
        ["ShopTest$Inner#gross"],
    )


# Each test but `first` and `bystander` passes until the edit.
HAZARDS = {
    "src/main/java/Base.java": "public class Base { public int size() { return 1; } }",
    "src/main/java/Sub.java": "class Sub extends Base { <<|public int size() { return 2; }>> }",
    "src/main/java/Table.java": """class Table {
        static int rate = load();
        static int load() { return <<1|2>>; }
    }""",
    "src/main/java/Marked.java": "<<@Deprecated|>> class Marked {}",
    "src/main/resources/rate.txt": "<<1|2>>",
    "tool.sh": "exit <<0|1>>",
}
CHECKS = {
    "first": "Table.rate > 0",
    "inherited": "Table.rate == 1",
    "overridden": "new Sub().size() == 1",
    "reflected": "Marked.class.isAnnotationPresent(Deprecated.class)",
    "resource": "getClass().getResourceAsStream(\"/rate.txt\").read() == '1'",
    "shadowed": 'getClass().getResource("/new.txt") == null',
    "spawned": 'new ProcessBuilder("sh", "tool.sh").start().waitFor() == 0',
}
GROUNDS = {
    "JUnit 4": ("org.junit.Test", pom(JUNIT_4)),
    "TestNG": ("org.testng.annotations.Test", pom(TESTNG)),
    "Gradle": ("org.junit.jupiter.api.Test", gradle_build(JUNIT_5, use=PLATFORM)),
}


@pytest.mark.parametrize("name", GROUNDS)
def test_what_hides_from_a_selector_is_found_under_each_runner(scratch, name):
    annotation, build = GROUNDS[name]
    classes = {"imports": f"import {annotation};"}
    for test, check in {"bystander": "true", **CHECKS}.items():
        body = f"@Test public void it() throws Exception {{ RAN({test}) assert {check}; }}"
        classes[f"{test.title()}Test"] = f"public class {test.title()}Test {{ {body} }}"
    project = lay_out(scratch, classes, "system", build)
    project.lay_out(HAZARDS)
    project.expect(" ".join(["bystander", *CHECKS]))
    project.apply()
    project.write({"src/main/resources/new.txt": ""})
    project.expect(" ".join(CHECKS), code=1)


def test_gradle_with_two_projects_and_fresh_forks(scratch):
    build = gradle_build(JUNIT_5, use=f"{PLATFORM}; forkEvery = 1; maxParallelForks = 2")
    build["settings.gradle"] += "; include 'core'"
    build["build.gradle"] += "\ndependencies { implementation project(':core') }"
    build["core/build.gradle"] = "plugins { id 'java' }; java.sourceCompatibility = '11'"
    tests = {name: JUPITER[name] for name in ("imports", "ShopTest", "OtherTest")}
    project = lay_out(scratch, tests, "system", build)
    project.edit("mkdir core/src; mv src/main core/src")
    project.expect("gross label other")
    project.edit("sed -i 's/net . 2/net * 3/' core/src/main/java/Shop.java")
    project.expect("gross", code=1)


def test_an_agent_that_cannot_follow_its_jvm_lets_every_test_run(scratch):
    test = """public class ATest { @Test void it() throws Exception {
        RAN(it) Class.forName("org.testng.TestNG"); } }"""
    project = lay_out(
        scratch, {"imports": JUPITER["imports"], "ATest": test}, "system", pom(JUNIT_5)
    )
    project.lay_out({"src/main/java/org/testng/TestNG.java": "package org.testng; class TestNG {}"})
    for _ in range(2):
        assert "could not be followed" in project.expect("it").err


def test_ptrace_sees_the_same(scratch):
    project = lay_out(scratch, JUPITER, "system", pom(JUNIT_5), tracer="ptrace")
    project.record(ALL)
    project.apply()
    project.expect(REACHED, code=1)


PARALLEL = {
    "JUnit 5": (
        JUPITER,
        JUNIT_5,
        "<properties><configurationParameters>junit.jupiter.execution.parallel.enabled=true\n"
        "junit.jupiter.execution.parallel.mode.default=concurrent"
        "</configurationParameters></properties>",
    ),
    "JUnit 4": (VINTAGE, JUNIT_4, "<parallel>all</parallel><threadCount>8</threadCount>"),
    "TestNG": (NG, TESTNG, "<parallel>methods</parallel><threadCount>4</threadCount>"),
}


@pytest.mark.parametrize("name", PARALLEL)
def test_tests_that_overlap_lose_nothing(scratch, name):
    tests, framework, configuration = PARALLEL[name]
    project = lay_out(scratch, tests, "system", pom(framework, configuration=configuration))
    project.record(ALL)
    project.apply()
    result = project.run()
    assert result.code == 1
    assert set(result.ran) >= set(REACHED.split())


@pytest.mark.parametrize(
    ("granularity", "after_a_comment"),
    [("class", ""), ("file", "gross label other row served step1 step2")],
)
def test_a_coarser_granularity_selects_every_user_of_the_class(
    scratch, granularity, after_a_comment
):
    project = lay_out(scratch, JUPITER, "system", pom(JUNIT_5, configuration=FRESH))
    project.lay_out(
        {
            "src/test/java/AloneTest.java": JUPITER["imports"]
            + "class AloneTest { @Test void it() { RAN(alone) } }"
        }
    )
    project.flags = f"--granularity {granularity}"
    project.expect(f"alone {ALL}")
    project.edit("sed -i '1i // Moves every line.' src/main/java/Shop.java")
    project.expect(after_a_comment)
    project.apply()
    project.expect(ALL, code=1)


def test_failsafe_tests_the_jar_of_another_module(scratch):
    goals = "<goals><goal>integration-test</goal><goal>verify</goal></goals>"
    failsafe = plugin(
        "maven-failsafe-plugin", "3.5.4", f"<executions><execution>{goals}</execution></executions>"
    )
    modules = (
        "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"
    )
    project = JvmProject(scratch)
    project.command = "mvn -B -q verify"
    project.lay_out(
        {
            "pom.xml": pom(name="all").replace("<properties>", f"{modules}<properties>"),
            "core/pom.xml": pom(name="core"),
            "core/src/main/java/Shop.java": SHOP,
            "app/pom.xml": pom(JUNIT_5, "test.example:core:1", plugins=failsafe),
            "app/src/main/java/App.java": "class App {}",
            "app/src/test/java/ShopIT.java": JUPITER["imports"]
            + f"class ShopIT {{ @Test void gross() {{ {GROSS} }} @Test void label() {{ "
            f"{LABEL} }} }}",
        }
    )
    project.record("gross label")
    project.apply()
    project.expect("gross", code=1)


def test_gradle_neither_hides_tests_nor_keeps_a_partial_run(scratch):
    project = lay_out(scratch, JUPITER, "system", gradle_build(JUNIT_5, use=PLATFORM))
    project.edit("printf 'org.gradle.%s=true\\n' caching configuration-cache >> gradle.properties")
    project.edit("""echo "; buildCache.local.directory = file('$OUTSIDE')" >> settings.gradle""")
    plain = "gradle -q --no-daemon test"
    assert project.shell(plain).ran == ALL.split()
    # Up to date and in the cache, and a daemon is asked for.
    project.expect(ALL, "gradle -q --daemon test")
    project.edit("sed -i 's/label() { return 1/label() { return 2/' src/main/java/Shop.java")
    project.expect("label other", "gradle -q --daemon test")
    assert project.shell(plain).ran == ALL.split()


@pytest.mark.parametrize(
    ("tests", "framework", "tear_down"),
    [
        (JUPITER, JUNIT_5, "@AfterAll static"),
        (VINTAGE, JUNIT_4, "@AfterClass public static"),
        (NG, TESTNG, "@AfterClass public"),
    ],
    ids=["JUnit 5", "JUnit 4", "TestNG"],
)
def test_a_failed_tear_down_is_not_forgotten(scratch, tests, framework, tear_down):
    broken = (
        f"{tear_down} void end() {{ throw new Error(); }} @Test public void it() {{ RAN(spoiled) }}"
    )
    failing = "@Test public void it() { RAN(failing) throw new Error(); }"
    classes = {"imports": tests["imports"], "ATest": f"public class ATest {{ {broken} }}"}
    classes["BTest"] = f"public class BTest {{ {failing} }}"
    project = lay_out(scratch, classes, "system", pom(framework, configuration=FRESH))
    for _ in range(2):
        project.expect("spoiled failing", code=1)


def test_a_runner_inside_a_test_skips_nothing(scratch):
    outer = """
        public class OuterTest { @Test public void it() {
            int count = JUnitCore.runClasses(Inner.class).getRunCount();
            Assert.assertEquals(<<1|Shop.label()>>, count);
        } }"""
    inner = "public class Inner { @Test public void it() { RAN(inner) } }"
    classes = {"imports": VINTAGE["imports"], "OuterTest": outer, "Inner": inner}
    project = lay_out(scratch, classes, "system", pom(JUNIT_4))
    project.expect("inner")
    project.apply("OuterTest")
    project.expect("inner")


def test_maven_without_the_agent_is_one_test_and_is_told_so(scratch):
    project = lay_out(scratch, JUPITER, "system", pom(JUNIT_5))
    (project.scratch / "home" / ".mavenrc").write_text("MAVEN_OPTS=-XX:TieredStopAtLevel=1")
    assert "MAVEN_OPTS" in project.expect(ALL).err
    project.apply()
    project.expect(ALL, code=1)
