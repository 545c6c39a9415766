import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import pawmark.invivo.InVivo;

/** The workloads of {@code benches/invivo_cost.py}. Each prints one number. */
public final class Load {
  private static long step = 31;
  private static volatile long sink;

  private final List<Line> lines = new ArrayList<>();

  private static final class Line {
    long count;
    long cents = 250;
    Line next;
  }

  private Load(int size) {
    while (lines.size() < size) {
      lines.add(new Line());
      lines.get(lines.size() / 2).next = lines.get(lines.size() - 1);
    }
  }

  static void check(Load cart) {
    if (cart.price(1) == cart.price(2)) {
      throw new AssertionError("two requests cost the same");
    }
  }

  @InVivo(test = "Load", method = "check")
  long price(long request) {
    long sum = request;
    for (int round = 0; round < 100; round++) {
      for (Line line : lines) {
        sum = sum * step + line.cents * line.count;
      }
    }
    lines.get((int) (request % lines.size())).count++;
    return sum;
  }

  @InVivo(test = "Load", method = "check")
  long bound(long number) {
    return number * 31 + 7;
  }

  long unbound(long number) {
    return number * 31 + 7;
  }

  /** Takes {@code throughput THREADS WARM_UP_MILLIS MILLIS}, {@code pause} or {@code call}. */
  public static void main(String[] words) throws InterruptedException {
    switch (words[0]) {
      case "throughput" -> throughput(words);
      case "pause" -> pause();
      default -> call();
    }
  }

  /** As in the paper, each thread computes, and now and then waits as if for a peer. */
  private static void throughput(String[] words) throws InterruptedException {
    int threads = Integer.parseInt(words[1]);
    int warmUpMillis = Integer.parseInt(words[2]);
    int millis = Integer.parseInt(words[3]);
    LongAdder served = new LongAdder();
    for (int thread = 0; thread < threads; thread++) {
      Load cart = new Load(50);
      start(() -> {
        for (long request = 1;; request++) {
          sink = cart.price(request);
          served.increment();
          if (request % 200 == 0) {
            LockSupport.parkNanos(1_000_000);
          }
        }
      });
    }
    Thread.sleep(warmUpMillis);
    long before = served.sum();
    long start = System.nanoTime();
    Thread.sleep(millis);
    System.out.println((served.sum() - before) * 1e9 / (System.nanoTime() - start));
  }

  private static void pause() throws InterruptedException {
    for (int thread = 0; thread < 30; thread++) {
      Load cart = new Load(1);
      start(() -> {
        while (true) {
          sink = cart.unbound(sink);
          LockSupport.parkNanos(10_000_000);
        }
      });
    }
    Load cart = new Load(1000);
    for (int request = 0; request < 200; request++) {
      sink = cart.price(request);
      Thread.sleep(10);
    }
  }

  /** The nanoseconds that the gate adds, from the best of many turns. */
  private static void call() {
    Load cart = new Load(1);
    long[] best = {Long.MAX_VALUE, Long.MAX_VALUE};
    int calls = 20_000_000;
    for (int turn = 0; turn < 30; turn++) {
      long start = System.nanoTime();
      sink = turn % 2 == 0 ? cart.callBound(calls) :
        cart.callUnbound(calls);
        best[turn % 2] = Math.min(best[turn % 2], System.nanoTime() - start);
    }
    System.out.println((double) (best[0] - best[1]) / calls);
  }

  private long callBound(int calls) {
    long number = 0;
    for (int call = 0; call < calls; call++) {
      number = bound(number);
    }
    return number;
  }

  private long callUnbound(int calls) {
    long number = 0;
    for (int call = 0; call < calls; call++) {
      number = unbound(number);
    }
    return number;
  }

  private static void start(Runnable work) {
    Thread thread = new Thread(work);
    thread.setDaemon(true);
    thread.start();
  }
}
