package java.pawmark.invivo;

import java.util.concurrent.ThreadLocalRandom;

/** What a bound method calls first. */
public final class Gate {
  private static final int CLOSED = 0;
  /**
   * A pause has begun, and a thread that stops by itself spares the wait for its turn on a core.
   */
  private static final int HOLDING = 2;

  /** For each gate, out of 2^31. The agent writes both. */
  private static final int[] CHANCES = new int[1024];
  private static volatile int state;

  private Gate() {}

  public static boolean isDue(int gate) {
    int now = state;
    return now != CLOSED
        && (now == HOLDING || ThreadLocalRandom.current().nextInt() >>> 1 < CHANCES[gate]);
  }

  /** The values are any receiver, and the arguments. */
  public static native void activate(int gate, Class<?> type, Object[] values);
}
