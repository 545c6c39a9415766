import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Lets a program wait for the agent. */
public final class Live {
  private static final Path VERDICTS = Path.of(".pawmark/invivo/verdicts.jsonl");

  private Live() {}

  public static String verdicts() {
    try {
      return Files.readString(VERDICTS);
    } catch (IOException none) {
      return "";
    }
  }

  /** Calls a bound method until a verdict holds the text. */
  public static void until(String text, Runnable call) {
    until(() -> verdicts().contains(text), call);
  }

  public static void until(BooleanSupplier isDone, Runnable call) {
    for (long start = System.nanoTime(); !isDone.getAsBoolean(); LockSupport.parkNanos(2_000_000)) {
      check(System.nanoTime() - start < 90e9, "waited in vain");
      call.run();
    }
  }

  public static void check(boolean holds, Object what) {
    if (!holds) {
      throw new AssertionError(what);
    }
  }
}
