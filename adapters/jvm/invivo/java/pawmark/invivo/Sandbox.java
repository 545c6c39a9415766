package java.pawmark.invivo;

import java.util.HashSet;
import java.util.Set;

/**
 * Whether the tests' thread is isolated. It is not while it does work that production will share,
 * such as initialising a class. Only that thread writes these fields, and others only compare them
 * with itself.
 */
final class Sandbox {
  /** The thread, during a test. */
  static Thread tester;
  /** The same, while it is isolated. */
  static Thread isolated;
  /** Why the test is inconclusive. */
  static String denial;
  /** The classes that this test has initialised. */
  static final Set<Class<?>> FRESH = new HashSet<>();
  /** The enums whose constants the JDK has cached. */
  static final Set<Class<?>> LISTED = new HashSet<>();

  private static int depth;
  /** The depth at which isolation ended, or zero. */
  private static int sharedFrom;

  private Sandbox() {}

  static void begin() {
    // A test that hung has not ended.
    Statics.forget();
    denial = null;
    depth = 0;
    sharedFrom = 0;
    tester = Thread.currentThread();
    isolate(true);
  }

  static void end() {
    tester = null;
    isolate(false);
    Statics.forget();
    FRESH.clear();
    LISTED.clear();
  }

  static void enter(boolean isShared) {
    if (Thread.currentThread() != tester) {
      return;
    }
    depth++;
    if (isShared && sharedFrom == 0) {
      sharedFrom = depth;
      isolate(false);
    }
  }

  static void leave() {
    if (Thread.currentThread() == tester && depth-- == sharedFrom) {
      sharedFrom = 0;
      isolate(true);
    }
  }

  static void note(String why) {
    denial = denial == null ? why : denial;
  }

  /** Does nothing for production. */
  static void deny(String what) {
    if (Statics.isTesting()) {
      stop("the test tried to ".concat(what));
    }
  }

  static void stop(String why) {
    note(why);
    throw new Denied(why);
  }

  static boolean isFresh(Class<?> type) {
    return FRESH.contains(type);
  }

  private static void isolate(boolean isIsolated) {
    isolated = isIsolated ? Thread.currentThread() : null;
    confine(isIsolated);
  }

  private static native void confine(boolean isIsolated);

  /** The class of a hollow object that has a method on the stack. */
  static native String hollowCallee();

  /** The JVM warns unless the native method's caller is a class of its own loader. */
  static void guardThreadStarts() {
    takeOverThreadStarts();
  }

  private static native void takeOverThreadStarts();
}
