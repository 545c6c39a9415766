package java.pawmark.invivo;

import java.util.concurrent.ThreadLocalRandom;
import jdk.internal.vm.annotation.DontInline;

/**
 * What a bound method calls first.
 *
 * <p>The JIT leaves out a branch that it has not seen taken, and discards the compiled code when
 * that happens after all. So what is inlined into production has one branch, and some calls always
 * take it, to be turned back in {@link #enter}.
 */
public final class Gate {
  private static final int OPEN = 1;
  /**
   * A pause has begun, and a thread that stops by itself spares the wait for its turn on a core.
   */
  private static final int HOLDING = 2;
  /** One call in 128. The JIT may compile a method after 600. */
  private static final int LEAST_CHANCE = 1 << 24;

  /** For each gate, out of 2^31. The agent writes both. */
  private static final int[] CHANCES = new int[1024];
  private static volatile int state;

  private Gate() {}

  /** Gives one or zero, as making a boolean would take a branch. */
  public static int mayBeDue(int gate) {
    return draw() - Math.max(chance(gate), LEAST_CHANCE) >>> 31;
  }

  /** The values are any receiver, and the arguments. */
  @DontInline
  public static void enter(int gate, Class<?> type, Object[] values) {
    if (draw() % LEAST_CHANCE < chance(gate)) {
      activate(gate, type, values);
    }
  }

  private static int chance(int gate) {
    int now = state;
    return (now & OPEN) * CHANCES[gate] + now / HOLDING * Integer.MAX_VALUE;
  }

  private static int draw() {
    return ThreadLocalRandom.current().nextInt() >>> 1;
  }

  private static native void activate(int gate, Class<?> type, Object[] values);
}
