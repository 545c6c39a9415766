package wallet;

import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;

/** Serves made-up customers on eight threads, until it is stopped. */
public final class Service {
  private static final int THREADS = 8;

  private Service() {}

  public static void main(String[] arguments) {
    List<Wallet> wallets =
        IntStream.range(0, 50).mapToObj(it -> new Wallet("4111-" + (1000 + it), 1L << 40)).toList();
    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    for (int seed = 0; seed < THREADS; seed++) {
      Random random = new Random(seed);
      pool.submit(() -> {
        while (true) {
          pay(wallets.get(random.nextInt(wallets.size())), random);
        }
      });
    }
  }

  private static void pay(Wallet wallet, Random random) throws InterruptedException {
    Hold hold = wallet.hold(100 + random.nextInt(9900));
    Thread.sleep(1);
    int luck = random.nextInt(5000);
    if (luck == 0) {
      // Half of the order is out of stock.
      wallet.capture(hold, hold.open() / 2);
    }
    if (luck < 500) {
      wallet.release(hold);
    } else {
      wallet.capture(hold, hold.open());
    }
  }
}
