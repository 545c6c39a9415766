"""`pawmark instrument`, with a plain JVM in place of a device."""

import json
import zipfile

import pytest
from fleet import Fleet, free_port
from harness import scratch_folder
from jvm import QUICK, java_home, tool

SOURCES = {
    "app/Screens.java": """
        package app;
        public class Screens {
          static String theme;
          public static int launch() { return 1; }
          public static int login() { return 2; }
          public static int cart() { return 3 + Cart.class.getName().length(); }
          public static synchronized int größe() { return 4; }
          public static int between() { return 5; }
          public static int help() { return Help.PAGES + theme().length(); }
          static String theme() {
            if (theme == null) theme = load();
            return theme;
          }
          static String load() { return "dark"; }
        }
        """,
    "app/Cart.java": "package app;\npublic class Cart { int lines; }",
    "app/Help.java": """
        package app;
        class Help {
          static final int PAGES = count();
          static int count() { return 6; }
        }
        """,
    # Its sites fill several constants of the table.
    "build/Many.java": "package app;\nclass Many {\n"
    + "".join(f"int größe{it}() {{ return 0; }}\n" for it in range(1000))
    + "}",
    # A method's code may have 65,535 bytes, and this leaves no room for a probe.
    "build/Large.java": "package app;\nclass Large { static int sum(int it) {"
    + "it += 999;" * 10_922
    + "return it; } }",
    "tests/Driver.java": """
        import app.Screens;
        import pawmark.android.Pawmark;
        public class Driver {
          public static void main(String[] given) throws Exception {
            Screens.launch();
            Pawmark.start(given[0], given[1], "cart \\"é\\"");
            Pawmark.step("log in", true);
            Screens.login();
            Pawmark.step("look", false);
            Screens.cart();
            Pawmark.stop("passed");
            Screens.between();
            Pawmark.start(given[0], given[1], "help");
            Screens.help();
            Pawmark.stop("passed");
            Pawmark.start(given[0], given[1], given[2]);
            Screens.größe();
            System.out.print(Pawmark.baggage() + " " + Pawmark.stop(null).get());
          }
        }
        """,
}
JAVA = f"{java_home('system')}/bin/java {QUICK}"
DEVICE = f"{JAVA} -Xverify:all -cp 'build/out/*:build/out/classes:build/driver' Driver"


@pytest.fixture(scope="module")
def app():
    """Its classes lie in a jar and in a folder, and have copies with probes in `build/out`."""
    with scratch_folder() as scratch, Fleet(scratch) as fleet:
        fleet.write(SOURCES)
        fleet.commit()
        quick = " ".join(f"-J{it}" for it in QUICK.split())
        javac = (
            f"{java_home('system')}/bin/javac {quick} --release 8 -Xlint:-options -encoding UTF-8"
        )
        fleet.edit(f"{javac} -d build/classes app/*.java build/*.java")
        with zipfile.ZipFile(fleet.root / "build/help.jar", "w") as jar:
            jar.writestr("META-INF/", "")
            jar.writestr("META-INF/KEY.SF", "a signature")
            jar.writestr("help.txt", "Ask us")
            jar.write(fleet.root / "build/classes/app/Help.class", "app/Help.class")
        fleet.edit("rm build/classes/app/Help.class")
        fleet.summary = fleet.report(
            "instrument", "build/classes", "build/help.jar", "-o", "build/out", "--client", "phone"
        )
        fleet.edit(f"{javac} -cp 'build/out/*:build/out/classes' -d build/driver tests/*.java")
        fleet.serve()
        yield fleet


def test_inputs_keep_their_shape(app):
    assert app.summary == {
        **{"classes": 4, "methods": 1014, "whole": ["app.Large"]},
        "outputs": ["build/out/classes", "build/out/help.jar"],
        "runtime": "build/out/pawmark-runtime.jar",
    }
    with zipfile.ZipFile(app.root / "build/out/help.jar") as jar:
        assert jar.namelist() == ["META-INF/", "help.txt", "app/Help.class"]
        assert jar.read("help.txt") == b"Ask us"
    loose = "build/classes/app/Cart.class build/classes/app/Screens.class"
    result = app.shell(f"pawmark --json instrument {loose} build/classes -o build/loose")
    assert json.loads(result.out)["outputs"] == ["build/loose/classes", "build/loose/2-classes"]
    assert (app.root / "build/loose/classes/app/Screens.class").exists()


def test_an_app_reports_its_tests(app):
    with app.testing("size") as run:
        result = app.shell(f"{DEVICE} {app.collector.url} {app.token} {run['id']}")
    assert (result.out, result.err) == (f"{run['baggage']} true", "")
    cart, screens = 'cart "é"', "app/Screens.java"
    assert app.due() == {}
    steps = {it["name"]: it["setup"] for it in app.footprint(cart)["functions"]}
    assert (steps["Screens.login"], steps["Screens.cart"]) == (True, False)
    files = {(it["service"], it["file"]) for it in app.footprint("help")["files"]}
    assert files == {("phone", f"app/{it}.java") for it in ("Cart", "Help", "Large", "Screens")}
    for path, old, new, tests in [
        (screens, "return 1", "return 0", {cart, "help", "size"}),
        (screens, "return 3", "return 0", {cart}),
        (screens, "return 4", "return 0", {"size"}),
        (screens, "return 5", "return 0", {"help", "size"}),
        (screens, "dark", "light", {"help", "size"}),
        ("app/Help.java", "return 6", "return 0", {"help", "size"}),
    ]:
        assert app.due_after(path, old, new) == tests, old
    assert cart in app.due_after("app/Cart.java", "int lines", "long lines")


def test_an_app_runs_on_when_the_collector_refuses_or_is_down(app):
    for url, cause in (app.collector.url, "token"), (f"http://127.0.0.1:{free_port()}", "refused"):
        result = app.shell(f"{DEVICE} {url} wrong late")
        assert (result.code, result.out) == (0, "null false")
        assert cause in result.err


def test_the_result_can_be_dexed(app):
    dexer = f"{JAVA} -cp {tool('jars') / 'dalvik-dx.jar'} com.android.dx.command.Main --dex"
    app.edit(f"{dexer} --output build/app.dex build/out/classes build/out/*.jar")
    dex = (app.root / "build/app.dex").read_bytes()
    assert dex.startswith(b"dex\n")
    assert b"Lpawmark/android/Table;" in dex
    assert '"name":"größe999"'.encode() in dex


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("build/out/classes -o build/new", "has probes already"),
        ("build/out/pawmark-runtime.jar -o build/new", "has probes already"),
        ("build/classes -o build/classes", "not an empty folder"),
        ("build/classes -o build/classes/new", "inputs are never changed"),
        ("build/classes build/missing.jar -o build/new", "cannot read build/missing.jar"),
        ("app/Cart.java -o build/new", "no class file, folder or jar"),
        ("build/bad.class -o build/new", "no class file that Pawmark understands"),
        ("build/bad.jar -o build/new", "not a sound jar"),
        ("app -o build/new", "hold no class"),
        ("build/classes -o build/new --client ''", "a client's name"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(app, arguments, cause):
    app.write({"build/bad.class": "text", "build/bad.jar": "text"})
    result = app.shell(f"pawmark instrument {arguments}")
    assert result.code == 2
    assert cause in result.err
    assert not list(app.root.glob("build/**/new"))
