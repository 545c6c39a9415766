package java.pawmark;

import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;

/**
 * What probes write to. A probe is one store into {@link #hits}. While a keeper runs, that field
 * holds an array of the keeper's own, so all that ran beneath it is known at no further cost.
 */
public final class Probes {
  /** Fixed, so that a probe needs no check. The agent gives no probes past it. */
  private static final int CAPACITY = 1 << 17;

  /** How many keepers have an array at a time. Slot zero is for what runs beneath none. */
  private static final int SLOTS = 33;

  private static final int NO_KEEPER = -1;
  private static final int CONTENDED = -2;

  private static final byte[][] ARRAYS = new byte[SLOTS][];
  private static final int[] KEEPERS = new int[SLOTS];
  private static final byte[] SLOT_OF = new byte[CAPACITY];
  private static final byte[] CONTENTIONS = new byte[CAPACITY];

  /** By a class's name: its first probe. */
  private static final ConcurrentHashMap<String, Integer> CLASSES = new ConcurrentHashMap<>();

  public static byte[] hits = ARRAYS[0] = new byte[CAPACITY];

  private static volatile Chain chain = new Chain();
  private static int lastSlot;

  /** The keepers that are under way. One thread at a time holds it, and the others contend. */
  @SuppressWarnings("serial")
  private static final class Chain extends AtomicReference<Thread> {
    final int[] slots = new int[SLOTS];
    final int[] calls = new int[SLOTS];
    int depth;
  }

  private Probes() {}

  public static void enter(int keeper) {
    hits[keeper] = 1;
    Chain own = chain;
    Thread thread = Thread.currentThread();
    if (own.get() != thread && !own.compareAndSet(null, thread)) {
      CONTENTIONS[keeper] = 1;
      return;
    }
    int slot = SLOT_OF[keeper] == 0 ? assign(keeper, own) : SLOT_OF[keeper];
    if (slot == 0) {
      CONTENTIONS[keeper] = 1;
    } else if (own.calls[slot]++ == 0) {
      own.slots[++own.depth] = slot;
      hits = ARRAYS[slot];
    }
  }

  public static void exit(int keeper) {
    Chain own = chain;
    int slot = SLOT_OF[keeper];
    if (own.get() != Thread.currentThread() || own.calls[slot] == 0 || --own.calls[slot] > 0) {
      return;
    }
    // A stack overflow can keep an inner keeper from leaving.
    for (int left = 0; left != slot && own.depth > 0; own.calls[left] = 0) {
      left = own.slots[own.depth--];
    }
    hits = ARRAYS[own.slots[own.depth]];
    if (own.depth == 0) {
      own.lazySet(null);
    }
  }

  /** Returns zero if every slot is under way. */
  private static synchronized int assign(int keeper, Chain own) {
    for (int tries = 1; tries < SLOTS && own == chain; tries++) {
      int slot = lastSlot = lastSlot % (SLOTS - 1) + 1;
      if (own.calls[slot] == 0) {
        if (ARRAYS[slot] == null) {
          ARRAYS[slot] = new byte[CAPACITY];
        } else {
          Agent.drain(ARRAYS[slot], KEEPERS[slot]);
          SLOT_OF[KEEPERS[slot]] = 0;
        }
        KEEPERS[slot] = keeper;
        SLOT_OF[keeper] = (byte) slot;
        return slot;
      }
    }
    return 0;
  }

  /** Hands all hits to the agent. A keeper that is still under way counts as contended. */
  static synchronized void drain() {
    Chain held = chain;
    if (held.get() != null) {
      chain = new Chain();
      for (int level = held.depth; level > 0; level--) {
        CONTENTIONS[KEEPERS[held.slots[level]]] = 1;
      }
    }
    hits = ARRAYS[0];
    for (int slot = 0; slot < SLOTS && ARRAYS[slot] != null; slot++) {
      Agent.drain(ARRAYS[slot], slot == 0 ? NO_KEEPER : KEEPERS[slot]);
    }
    Agent.drain(CONTENTIONS, CONTENDED);
  }

  /** The agent calls this for each class that it probes. */
  static void register(String name, int first) {
    CLASSES.put(name.replace('/', '.'), first);
    hits[first] = 1;
  }

  /** A class's first probe is for its name, and its second for reflection. */
  static void touch(String name, boolean reflects) {
    Integer first = name == null ? null : CLASSES.get(name);
    if (first != null) {
      hits[reflects ? first + 1 : first] = 1;
    }
  }
}
