package java.pawmark;

import java.util.ArrayList;
import java.util.List;
import java.util.Properties;

/** Reads of many system properties at once. */
final class SystemProperties {
  static final String ALL = "*";
  static final String NAMES = "?";

  /** A table that replaces this one gets its values through reads that are seen. */
  static Properties table;

  /** The thread on which the management bean reads every property, for its caller. */
  static Thread copier;

  /** The agent's own frames, and that of the hooked method. */
  private static final int OWN_FRAMES = 4;

  private static final int MAX_FRAMES = 16;

  private SystemProperties() {}

  /** The agent calls this before any other code runs. */
  static void follow() {
    table = System.getProperties();
  }

  static boolean isCopying() {
    return copier == Thread.currentThread();
  }

  /** Each name is followed by its value. */
  static String[] list() {
    follow();
    // Reads of a copy do not count.
    Properties copy = (Properties) table.clone();
    List<String> pairs = new ArrayList<>();
    for (String name : copy.stringPropertyNames()) {
      pairs.add(name);
      pairs.add(copy.getProperty(name, ""));
    }
    return pairs.toArray(new String[0]);
  }

  /** On JDK 8, whoever gets the table may read all of it. The JDK takes only its own from it. */
  static void take() {
    String[] callers = Reads.PROPERTIES.has(ALL) ? new String[0] : Agent.callers(OWN_FRAMES + 1);
    String caller = callers.length > OWN_FRAMES ? callers[OWN_FRAMES] : "java/";
    if (!isJdk(caller) || caller.contains("/reflect/")) {
      walk(ALL);
    }
  }

  /** Runners go through the table only to report it. */
  static void walk(String what) {
    if (Reads.PROPERTIES.has(what) || isCopying()) {
      return;
    }
    String read = what;
    for (String caller : Agent.callers(MAX_FRAMES)) {
      if (caller.contains("org/apache/maven/") || caller.contains("org/gradle/")
          || caller.equals("java/pawmark/SystemProperties.list")) {
        return;
      }
      if (!isJdk(caller)) {
        break;
      }
      read = caller.startsWith("java/util/Properties.") && caller.endsWith("Names") ? NAMES : read;
    }
    Reads.PROPERTIES.add(read);
  }

  private static boolean isJdk(String caller) {
    return caller.startsWith("java/") || caller.startsWith("jdk/") || caller.startsWith("sun/");
  }
}
