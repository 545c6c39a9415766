package java.pawmark.invivo;

import jdk.internal.misc.Unsafe;

/** The identity hash and the lock in the first word of an object. */
final class Headers {
  private static final Unsafe UNSAFE = Unsafe.getUnsafe();
  private static final long HASH = 0x7fffffff;
  private static final long LOCK = 3;
  private static final long LOCKED = 0;
  private static final long UNLOCKED = 1;
  /** It differs between JDKs. */
  private static final int SHIFT = findHash();

  /** The objects with a monitor, which may or may not be held. */
  private static final Object[] SUSPECTS = new Object[1024];
  private static int suspects;

  private Headers() {}

  private static int findHash() {
    Object probe = new Object();
    int hash = System.identityHashCode(probe);
    int shift = 0;
    while (shift < Long.SIZE && (UNSAFE.getLongVolatile(probe, 0) >>> shift & HASH) != hash) {
      shift++;
    }
    return shift;
  }

  /** Also links all that a pause will call. */
  static boolean work() {
    Object[] probes = {new Object(), new int[1], new Object()};
    int[] hashes = {1, (int) HASH, 0x12345678};
    adopt(probes, 0, SHIFT < Long.SIZE ? hashes : new int[0]);
    boolean isRight = findSuspects(probes, 0, probes.length) == 0;
    for (int position = 0; position < probes.length; position++) {
      synchronized (probes[position]) {
        isRight &= findSuspects(probes, position, position + 1) == 0;
        isRight &= System.identityHashCode(probes[position]) == hashes[position];
      }
    }
    return isRight;
  }

  /** Gives each object its hash, unless it has one. */
  static void adopt(Object[] objects, int first, int[] hashes) {
    for (int position = 0; position < hashes.length; position++) {
      Object object = objects[first + position];
      long word;
      do {
        word = object == null ? LOCKED : UNSAFE.getLongVolatile(object, 0);
      } while ((word & (LOCK | HASH << SHIFT)) == UNLOCKED
          && !UNSAFE.compareAndSetLong(object, 0, word, word | (long) hashes[position] << SHIFT));
    }
  }

  /**
   * For a replay. An application's enum loses any hash that its initialiser gave it, and then this
   * is true.
   */
  static boolean impose(Object object, int hash) {
    long word = object instanceof Enum ? UNSAFE.getLongVolatile(object, 0) : LOCKED;
    boolean isReset = (word & LOCK) == UNLOCKED && object.getClass().getClassLoader() != null
        && UNSAFE.compareAndSetLong(object, 0, word, word & ~(HASH << SHIFT));
    adopt(new Object[] {object}, 0, new int[] {hash});
    return isReset;
  }

  /** Returns their number, or -1 if another thread surely holds a lock. Allocates nothing. */
  static int findSuspects(Object[] objects, int first, int end) {
    for (suspects = 0; first < end; first++) {
      Object object = objects[first];
      long lock = object == null ? UNLOCKED : UNSAFE.getLongVolatile(object, 0) & LOCK;
      if (lock == UNLOCKED || Thread.holdsLock(object)) {
        continue;
      }
      if (lock == LOCKED || suspects == SUSPECTS.length) {
        return -1;
      }
      SUSPECTS[suspects++] = object;
    }
    return suspects;
  }

  /** Blocks if another thread holds one of them, be it a virtual one. */
  static void enterSuspects() {
    for (int position = 0; position < suspects; position++) {
      synchronized (SUSPECTS[position]) {
        SUSPECTS[position] = null;
      }
    }
  }
}
