package java.pawmark.service;

import java.util.ArrayList;
import java.util.concurrent.locks.LockSupport;

/**
 * Sends the sets that have hits. It runs in an agent's thread, which Java code cannot list and
 * which keeps no JVM alive.
 */
final class Drainer {
  static final String NO_MEMORY = "its JVM ran out of memory";

  /** With the sending, this stays within the protocol's tick. */
  private static final long GATHERING_MILLIS = 8;

  private static final Thread THREAD = new Thread("Pawmark");
  private static final ArrayList<Hits> QUEUE = new ArrayList<>();

  private Drainer() {}

  /** The agent calls this before the first probe or hook, so that none has to load these. */
  static Thread prepare() {
    THREAD.setDaemon(true);
    LockSupport.unpark(THREAD);
    Flow flow = Flow.current();
    flow.enter(Hooks.LIBRARY, true);
    flow.exit(Hooks.LIBRARY);
    return THREAD;
  }

  static void queue(Hits hits) {
    synchronized (QUEUE) {
      QUEUE.add(hits);
    }
    LockSupport.unpark(THREAD);
  }

  private static boolean hasWork() {
    synchronized (QUEUE) {
      return !QUEUE.isEmpty();
    }
  }

  static void run() throws InterruptedException {
    for (boolean hasSentAll = false;; hasSentAll = drain()) {
      while (hasSentAll && !hasWork()) {
        LockSupport.park();
      }
      Thread.sleep(GATHERING_MILLIS);
    }
  }

  /** The agent also calls this as the JVM ends. */
  static void finish() {
    drain();
  }

  private static synchronized boolean drain() {
    try {
      Object[] sets;
      synchronized (QUEUE) {
        sets = QUEUE.toArray();
        QUEUE.clear();
      }
      for (Object hits : sets) {
        ((Hits) hits).report();
      }
    } catch (OutOfMemoryError error) {
      Native.lose(NO_MEMORY);
    }
    return Native.send();
  }
}
