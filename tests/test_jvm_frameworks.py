"""The corners of each framework, where a skip could hide a failure or cause one."""

import pytest
from jvm import JUNIT_4, JUNIT_5, JUNIT_6, TESTNG, JvmProject, gradle_build, pom

JUPITER = "import org.junit.jupiter.api.*; import org.junit.jupiter.api.extension.*;"
VINTAGE = "import org.junit.*; import static org.mockito.Mockito.*;"
NG = "import org.testng.annotations.*; import java.util.*;"
SHOP = """public class Shop {
    static int rate = 1;
    static int one() { return <<1|2>>; }
    static int unused() { return <<1|2>>; }
}"""
ROWS = (
    "@org.junit.jupiter.params.ParameterizedTest "
    "@org.junit.jupiter.params.provider.ValueSource(ints = 1) void row(int n) { RAN(row) }"
)
PARAMETERISED = (
    "@org.junit.jupiter.params.ParameterizedClass "
    "@org.junit.jupiter.params.provider.ValueSource(ints = 1)"
)
FAILS_FOR_A_WHILE = "public class OtherTest { @Test public void it() { <<|throw new Error();>> } }"


def lay_out(scratch, build, imports, **classes):
    project = JvmProject(scratch)
    if isinstance(build, dict):
        project.use_gradle()
    project.lay_out(build if isinstance(build, dict) else {"pom.xml": build})
    project.lay_out({f"src/test/java/{name}.java": imports + it for name, it in classes.items()})
    project.lay_out({"src/main/java/Shop.java": SHOP})
    return project


def jupiter_setting(setting):
    return f"<properties><configurationParameters>{setting}</configurationParameters></properties>"


@pytest.mark.parametrize(
    ("configuration", "body"),
    [
        ("<enableAssertions> <<false|true>> </enableAssertions>", "assert Shop.rate == 2;"),
        (
            jupiter_setting("junit.jupiter.execution.timeout.default=<<60s|1ms>>"),
            "Thread.sleep(99);",
        ),
        (
            "<systemPropertyVariables><env.on> <<true|false>> </env.on></systemPropertyVariables>",
            'Assertions.assertTrue(Boolean.getBoolean("env.on"));',
        ),
    ],
    ids=["assertions", "Jupiter's", "named like a variable"],
)
def test_a_setting_of_surefire_counts(scratch, configuration, body):
    test = f"class ATest {{ @Test void it() throws Exception {{ RAN(it) {body} }} }}"
    project = lay_out(scratch, pom(JUNIT_5, configuration=configuration), JUPITER, ATest=test)
    project.expect("it")
    project.apply("pom")
    project.expect("it", code=1)


def test_an_option_of_testng_under_gradle_counts(scratch):
    project = lay_out(
        scratch,
        gradle_build(TESTNG, use="useTestNG { <<|listeners.add('Raise')>> }"),
        NG,
        Raise="public class Raise implements org.testng.ITestListener { { Shop.rate = 2; } }",
        ATest="public class ATest { @Test public void it() { RAN(it) assert Shop.rate == 1; } }",
    )
    project.expect("it")
    project.apply("build.gradle")
    project.expect("it", code=1)


def test_mockitos_runner_sees_all_tests_or_none_and_its_failure_stays(scratch):
    stubs = """@org.junit.runner.RunWith(org.mockito.junit.MockitoJUnitRunner.class)
        public class StubTest {
            @org.mockito.Mock java.util.List<String> list;
            @Before public void stub() { when(list.size()).thenReturn(3); }
            @Test public void uses() { RAN(uses) <<list.size();|>> }
            @Test public void other() { RAN(other) Shop.one(); }
        }"""
    build = pom(JUNIT_4, "org.mockito:mockito-core:5.14.2")
    project = lay_out(scratch, build, VINTAGE, StubTest=stubs, OtherTest=FAILS_FOR_A_WHILE)
    project.expect("uses other")
    project.apply("Shop")
    project.expect("uses other")
    project.apply()
    project.expect("uses other", code=1)
    project.edit("rm src/test/java/OtherTest.java target/test-classes/OtherTest.class")
    project.expect("uses other", code=1)


def test_a_failure_of_jupiters_engine_stays(scratch):
    test = """class ATest {
        @RegisterExtension static BeforeAllCallback leak = context -> context.getRoot()
            .getStore(ExtensionContext.Namespace.GLOBAL)
            .put(1, (ExtensionContext.Store.CloseableResource) () -> { throw new Error(); });
        @Test void it() { RAN(it) }
    }"""
    project = lay_out(scratch, pom(JUNIT_5), JUPITER, ATest=test, OtherTest=FAILS_FOR_A_WHILE)
    project.apply()
    for _ in range(2):
        project.expect("it", code=1)


def test_a_suite_passes_when_its_parameterised_tests_are_skipped(scratch):
    suite = (
        "import org.junit.platform.suite.api.*; @Suite @SelectClasses(Part.class) class AllTest {}"
    )
    build = pom(JUNIT_5, "org.junit.platform:junit-platform-suite:1.11.4")
    project = lay_out(scratch, build, JUPITER, AllTest=suite, Part=f"class Part {{ {ROWS} }}")
    project.expect("row")
    project.apply()
    project.expect("")


def test_gradles_filter_finds_a_parameterised_test_that_is_skipped(scratch):
    build = gradle_build(JUNIT_5, use="useJUnitPlatform()")
    project = lay_out(scratch, build, JUPITER, ATest=f"class ATest {{ {ROWS} }}")
    project.command += " --tests ATest"
    project.expect("row")
    project.apply()
    project.expect("")


def test_a_filtered_run_of_a_parameterised_class_vouches_only_for_its_part(scratch):
    test = f"""{PARAMETERISED} class ATest {{
        ATest(int row) {{}}
        @Test void good() {{ RAN(good) }}
        @Nested class Inner {{ @Test void bad() {{ RAN(bad) throw new Error(); }} }}
    }}"""
    project = lay_out(scratch, pom(JUNIT_6), JUPITER, ATest=test)
    project.record("good", f"{project.command} -Dtest=ATest#good")
    project.expect("good bad", code=1)


def test_classes_that_their_runner_names_alike_are_told_apart(scratch):
    runner = """public class Same extends org.junit.runners.BlockJUnit4ClassRunner {
        public Same(Class<?> type) throws Exception { super(type); }
        protected String getName() { return "specs"; } }"""
    test = "@org.junit.runner.RunWith(Same.class) public class {} {{ @org.junit.Test {} }}"
    first = test.format("ATest", "public void it() { RAN(a) }")
    project = lay_out(scratch, pom(JUNIT_4), "", Same=runner, ATest=first)
    project.expect("a")
    second = test.format("BTest", "public void it() { RAN(b) throw new Error(); }")
    project.lay_out({"src/test/java/BTest.java": second})
    project.expect("b", code=1)


def test_a_retry_of_part_of_a_class_is_not_skipped(scratch):
    test = f"""{PARAMETERISED} class ATest {{
        static int tries;
        ATest(int row) {{}}
        @Test void flaky() {{ RAN(flaky) assert ++tries > 1; }}
    }}"""
    build = pom(JUNIT_6, configuration="<rerunFailingTestsCount>1</rerunFailingTestsCount>")
    project = lay_out(scratch, build, JUPITER, ATest=test)
    for _ in range(2):
        project.expect("flaky flaky")


def test_a_test_that_surefire_stopped_for_another_jvms_failure_stays_due(scratch):
    stops = "<forkCount>2</forkCount><skipAfterFailureCount>1</skipAfterFailureCount>"
    project = lay_out(
        scratch,
        pom("org.testng:testng:6.14.3", configuration=stops),
        NG,
        ATest="public class ATest { @Test public void it() { <<throw new Error();|>> } }",
        BTest="""public class BTest {
            @Test public void early() throws Exception { Thread.sleep(1500); }
            @Test public void later() { RAN(later) } }""",
    )
    # On a slow machine Surefire may come too late to stop it.
    ran = project.run().ran
    project.apply("ATest")
    assert "later" in ran + project.run().ran


def test_ordered_classes_run_together_and_a_retry_is_not_skipped(scratch):
    order = (
        "junit.jupiter.testclass.order.default=org.junit.jupiter.api.ClassOrderer$OrderAnnotation"
    )
    retry = "<rerunFailingTestsCount>1</rerunFailingTestsCount>"
    project = lay_out(
        scratch,
        pom(JUNIT_5, configuration=jupiter_setting(order) + retry),
        JUPITER,
        ATest="""@Order(1) class ATest {
            @Test void it() { System.setProperty("n", "" + Shop.one()); } }""",
        BTest="""@Order(2) class BTest {
            @Test void it() { RAN(it) assert !"2".equals(System.clearProperty("n")); } }""",
    )
    project.expect("it")
    project.apply()
    project.expect("it it")


@pytest.mark.parametrize("version", ["6.14.3", "7.10.2"])
def test_testng_runs_no_tear_down_for_a_skipped_test(scratch, version):
    plain = """public class ATest {
        String made;
        @Test public void it() { RAN(it) made = ""; }
        @AfterMethod(alwaysRun = true) public void down() { made.length(); }
        @AfterClass public void end() { made.length(); }
    }"""
    driven = """public class BTest {
        Object[][] rows;
        @BeforeClass public void up() { rows = new Object[][] {{1}}; }
        @DataProvider Object[][] rows() { return rows.clone(); }
        @Test(dataProvider = "rows") public void row(int n) { RAN(row) rows = null; }
        @AfterMethod public void down() { assert rows == null; }
    }"""
    build = pom(f"org.testng:testng:{version}", configuration="<reuseForks>false</reuseForks>")
    project = lay_out(scratch, build, NG, ATest=plain, BTest=driven)
    project.expect("it row")
    project.apply()
    project.expect("")


def test_the_end_of_a_lazy_data_provider_counts_for_its_test(scratch):
    lazy = """public class ATest {
        @DataProvider Iterator<Object[]> rows() { return new Iterator<Object[]>() {
            int n;
            public boolean hasNext() { return n < 1 || n < Shop.one(); }
            public Object[] next() { return new Object[] {n++}; }
        }; }
        @Test(dataProvider = "rows") public void row(int n) { if (n == 0) { RAN(lazy) } }
    }"""
    later = "public class BTest { @Test public void it() {} }"
    project = lay_out(scratch, pom(TESTNG), NG, ATest=lazy, BTest=later)
    project.expect("lazy")
    project.apply()
    project.expect("lazy")


def test_what_a_thread_prepares_while_another_test_ends_counts_for_its_own(scratch):
    slow = """public class ATest {
        static java.util.concurrent.Phaser steps = new java.util.concurrent.Phaser(2);
        static void meet() { try { steps.awaitAdvanceInterruptibly(
            steps.arrive(), 2, java.util.concurrent.TimeUnit.SECONDS); } catch (Exception e) {} }
        @DataProvider Object[][] rows() {
            int n = Shop.one(); meet(); meet(); return new Object[][] {{n}}; }
        @Test(dataProvider = "rows") public void row(int n) { RAN(row) assert n == 1; }
    }"""
    beside = """public class BTest {
        @Test public void it() { ATest.meet(); }
        @AfterClass public void end() { ATest.meet(); }
    }"""
    build = pom(TESTNG, configuration="<parallel>classes</parallel><threadCount>2</threadCount>")
    project = lay_out(scratch, build, NG, ATest=slow, BTest=beside)
    project.expect("row")
    project.apply()
    project.expect("row", code=1)


def test_new_set_up_for_a_whole_testng_suite_selects_its_tests(scratch):
    project = lay_out(
        scratch,
        pom(TESTNG, configuration="<suiteXmlFiles><file>testng.xml</file></suiteXmlFiles>"),
        NG,
        SetUp="public class SetUp { <<|@BeforeTest public void up() { Shop.rate = 2; }>> }",
        ATest="public class ATest { @Test public void it() { RAN(it) assert Shop.rate == 1; } }",
    )
    classes = '<classes><class name="SetUp"/><class name="ATest"/></classes>'
    project.lay_out({"testng.xml": f'<suite name="all"><test name="one">{classes}</test></suite>'})
    project.expect("it")
    project.apply("SetUp")
    project.expect("it", code=1)


def test_testng_keeps_its_priorities_its_factories_and_a_suites_tear_down(scratch):
    project = lay_out(
        scratch,
        pom(TESTNG, configuration="<suiteXmlFiles><file>testng.xml</file></suiteXmlFiles>"),
        NG,
        ATest="""public class ATest {
            @Test(priority = 1) public void up() { Shop.rate = 1; }
            @Test(priority = 3) public void it() {
                RAN(third) Shop.one(); assert Shop.rate == 2; } }""",
        BTest="public class BTest { @Test(priority = 2) public void it() { Shop.rate = 2; } }",
        CTest="""public class CTest {
            String made;
            @BeforeClass public void up() { made = ""; }
            @Test public void it() {}
            @AfterSuite public void down() { made.length(); } }""",
        DTest="""public class DTest {
            @Factory public Object[] make() { return new Object[] {new Made(<<1|2>>)}; }
            @Test public void it() {} }""",
        Made="""public class Made {
            int n;
            Made(int n) { this.n = n; }
            @Test public void it() { RAN(made) assert n == 1; } }""",
    )
    tests = "".join(
        f'<test name="{names}" preserve-order="false"><classes>'
        + "".join(f'<class name="{it}Test"/>' for it in names)
        + "</classes></test>"
        for names in ("AB", "CD")
    )
    project.lay_out({"testng.xml": f'<suite name="all">{tests}</suite>'})
    project.expect("third made")
    project.apply("Shop")
    project.expect("third")
    project.apply("DTest")
    result = project.run()
    assert (result.code, "made" in result.ran) == (1, True)


def test_a_filter_of_testngs_groups_counts_since_it_drops_set_up(scratch):
    test = """public class ATest {
        String made;
        @BeforeMethod public void up() { made = ""; }
        @Test(groups = "fast") public void it() { RAN(it) made.length(); }
    }"""
    project = lay_out(scratch, pom(TESTNG), NG, ATest=test)
    project.expect("it")
    project.expect("it", f"{project.command} -Dgroups=fast", code=1)
