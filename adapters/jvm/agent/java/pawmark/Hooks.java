package java.pawmark;

import java.io.File;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Hooked methods of the JDK and of test frameworks call these. The agent has the table. */
public final class Hooks {
  private static final String MANIFEST = "META-INF/MANIFEST.MF";

  /** A loader asks each jar in turn for the same name. */
  private static Object lastSought;

  private Hooks() {}

  public static void unzips(Object file) {
    Agent.say("unzips", new String[] {absolute(Agent.field(file, File.class, "path"))});
  }

  public static void seeks(Object name) {
    if (name == lastSought) {
      return;
    }
    if (!MANIFEST.equals(name)) {
      lastSought = name;
      Reads.SOUGHT.add((String) name);
    } else if (!Reads.SOUGHT.has(MANIFEST) && !isLoadersOwn()) {
      readsManifest();
    }
  }

  /** A loader reads the manifest of every jar, and shows it only through {@link Package}. */
  private static boolean isLoadersOwn() {
    for (String caller : Agent.callers(10)) {
      if (caller.endsWith(".checkForSpecialAttributes") || caller.endsWith("Verifier")
          || caller.contains("LauncherHelper.")
          || (caller.contains("/URLClassPath$") && caller.endsWith(".getManifest"))) {
        return true;
      }
    }
    return false;
  }

  public static void readsManifest() {
    Reads.SOUGHT.add(MANIFEST);
  }

  public static void inflates(Object entry) {
    String name = Agent.field(entry, ZipEntry.class, "name");
    name = name == null && entry != null ? ((ZipEntry) entry).getName() : name;
    if (name != null && name.endsWith(".class")) {
      Reads.INFLATED.addAgain(name);
    }
  }

  public static void lists(Object archive) {
    // JDKs differ in the field's name.
    String path = Agent.field(archive, ZipFile.class, "filePath");
    path = path == null ? Agent.field(archive, ZipFile.class, "name") : path;
    Reads.LISTED.add(absolute(path == null ? ((ZipFile) archive).getName() : path));
  }

  private static String absolute(String path) {
    return new File(String.valueOf(path)).getAbsolutePath();
  }

  public static void names(Object name) {
    Probes.touch((String) name, false);
  }

  public static void reflects(Object type) {
    Probes.touch(((Class<?>) type).getName(), true);
  }

  public static void readsVariable(Object name) {
    Reads.VARIABLES.add((String) name);
  }

  public static void readsProperty(Object name) {
    Reads.PROPERTIES.add((String) name);
  }

  public static void takesProperties() {
    SystemProperties.take();
  }

  public static void readsEntry(Object table, Object key) {
    if (table == SystemProperties.table && key instanceof String && !SystemProperties.isCopying()) {
      readsProperty(key);
    }
  }

  public static void copiesProperties() {
    SystemProperties.walk(SystemProperties.ALL);
    SystemProperties.copier = Thread.currentThread();
  }

  public static void hasCopiedProperties() {
    SystemProperties.copier = null;
  }

  public static void readsKeys(Object table) {
    if (table == SystemProperties.table) {
      SystemProperties.walk(SystemProperties.NAMES);
    }
  }

  public static void readsValues(Object table) {
    if (table == SystemProperties.table) {
      SystemProperties.walk(SystemProperties.ALL);
    }
  }

  public static Object jupiterExecutes(
      Object framework, Object root, Object configuration, Object listener) {
    Object wrapped = Adapter.begin("Jupiter", framework, root, configuration, listener);
    return wrapped == null ? listener : wrapped;
  }

  public static void junitBuilds(Object framework, Object type) {
    Adapter.begin("JUnitBuilder", framework, type);
  }

  public static void junitHasBuilt(Object framework) {
    Adapter.end("JUnitBuilder", framework);
  }

  /** Returns whether every test of the runner was skipped. */
  public static boolean junitRuns(Object framework, Object runner, Object notifier) {
    return Boolean.TRUE.equals(Adapter.begin("JUnit", framework, runner, notifier));
  }

  public static void junitHasRun(Object framework) {
    Adapter.end("JUnit", framework);
  }

  public static void testngRuns(Object framework, Object testng) {
    Adapter.begin("TestNg", framework, testng);
  }
}
