package java.pawmark;

import java.net.URL;
import java.security.CodeSource;
import java.security.ProtectionDomain;

/** The way to the native agent, for the adapters of test frameworks. */
public final class Agent {
  /** How a test ended. The agent knows them by their order. */
  public enum Outcome {
    PASSED,
    SKIPPED,
    FAILED,
    /** It may go on later. */
    PAUSED
  }

  /** The fate of a test that no change reaches. */
  public static final int SKIPPED = -1;

  /** The fate of a test that is due, and lies outside the budget or the shard. */
  public static final int LEFT_OUT = -2;

  private static boolean isActive;

  private Agent() {}

  /**
   * Returns the fate of each test, or null if they are not being recorded. The fate of one that
   * runs is its rank from one, or zero in the runner's own order. Tests with the same number in
   * {@code sets}, other than zero, run together.
   */
  public static synchronized int[] select(Class<?> loaded, String[] tests, int[] sets) {
    if (!isActive) {
      isActive = true;
      Reads.endStartUp();
      describe(Launch.classPath(loaded), SystemProperties.list());
    }
    return ask(tests, sets);
  }

  public static String describeFate(int fate) {
    return fate == LEFT_OUT ? "pawmark: left out by the budget or the shard, and still due"
                            : "pawmark: nothing that it depends on has changed";
  }

  /** Opens the scope of a class or a suite, which its tests rest on. */
  public static synchronized void openGroup(String name, String parent) {
    begin(name, parent, false);
    Probes.touch(name, false);
  }

  public static synchronized void closeGroup(String name, boolean hasFailed) {
    end(name, (hasFailed ? Outcome.FAILED : Outcome.PASSED).ordinal(), false);
  }

  /** This thread has only waited for others, so its next scope needs none of their hits. */
  public static synchronized void hasWaited() {
    end("", Outcome.PAUSED.ordinal(), false);
  }

  /** A test that started before goes on, and keeps its worst outcome. */
  public static synchronized void startTest(String name, String group) {
    begin(name, group, true);
  }

  public static synchronized void finishTest(String name, Outcome outcome) {
    end(name, outcome.ordinal(), true);
  }

  /** Makes every test of this JVM run next time, since its records may be wrong. */
  public static void distrust(Throwable error) {
    giveUp(error.toString());
  }

  /** Whether a test or a group is open. */
  public static native boolean isBusy();

  /** Whether the project's own code is on this thread's stack, other than as a runner. */
  public static native boolean isCalledByProject();

  /** The agent calls this before the scope changes. */
  static void report() {
    Reads.report();
    Probes.drain();
  }

  /** The agent calls this as the JVM ends. */
  static synchronized void shutDown() {
    finish();
  }

  /** The agent calls this to learn whether a class is the project's own. */
  static String location(ProtectionDomain domain) {
    CodeSource source = domain.getCodeSource();
    URL url = source == null ? null : source.getLocation();
    return url != null && "file".equals(url.getProtocol()) ? url.getFile() : null;
  }

  static native void drain(byte[] hits, int keeper);

  /** Sends one message for each name. */
  static native void say(String verb, String[] names);

  /** The methods on this thread's stack, the innermost first, as in {@code shop/Cart.sum}. */
  static native String[] callers(int limit);

  /** Reads a string without a getter, whose call a spy would count. Null if there is none. */
  static native String field(Object object, Class<?> owner, String name);

  static native byte[] adapterClass(String name);

  private static native void describe(String[] classPath, String[] properties);

  private static native int[] ask(String[] tests, int[] sets);

  private static native void begin(String name, String parent, boolean isTest);

  private static native void end(String name, int outcome, boolean isTest);

  private static native void giveUp(String why);

  private static native void finish();
}
