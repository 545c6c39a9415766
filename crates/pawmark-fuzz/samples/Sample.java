import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Has one of each construct that the readers of class files treat apart. */
public final class Sample {
  @Deprecated(since = "1") private static final List<String> KEPT = new ArrayList<>();
  private static double total;
  private Supplier<String> latest;

  public synchronized int add(long amount, String name) {
    latest = () -> name + amount;
    try {
      for (int turn = 0; turn < amount; turn++) {
        total += switch (turn) {
          case 0, 1, 2 -> 0.5;
          default -> name.length();
        };
      }
    } finally {
      KEPT.add(latest.get());
    }
    return switch (name) {
      case "one" -> 1;
      case "many" -> new int[2][3].length;
      default -> throw new IllegalArgumentException(name);
    };
  }
}
