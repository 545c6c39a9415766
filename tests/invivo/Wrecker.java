import java.io.FileOutputStream;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.function.LongUnaryOperator;

/** Tests that damage all that they can reach in the bank. */
final class Wrecker {
  private interface Deed {
    void run() throws Throwable;
  }

  private Wrecker() {}

  static void state(Bank bank, Bank.Transfer transfer) throws Exception {
    Bank.fee = -1;
    Bank.Vault.valueOf("MAIN").cents.set(-1);
    wreck(List.of(transfer, Bank.TOTALS, Bank.rates, Bank.Vault.values(), bank),
        Collections.newSetFromMap(new IdentityHashMap<>()));
    Bank.rates = null;
    Live.check(
        Bank.fee == -1 && Bank.TOTALS.isEmpty() && bank.accounts == null, "nothing was wrecked");
  }

  static void effects(Bank bank) {
    List<Deed> deeds = List.of(()
                                   -> bank.log.writeLong(1),
        ()
            -> bank.log.close(),
        ()
            -> bank.wire.write(new byte[10_000]),
        ()
            -> bank.socket.close(),
        ()
            -> bank.auditor.execute(() -> Bank.fee = 0),
        ()
            -> bank.auditor.shutdownNow(),
        ()
            -> new FileOutputStream("wrecked").write(1),
        ()
            -> new FileOutputStream("bank.log").write(1),
        ()
            -> new Socket().bind(null),
        ()
            -> new ProcessBuilder("touch", "wrecked").start(),
        ()
            -> new Thread(() -> Bank.fee = 0).start(),
        ()
            -> CompletableFuture.runAsync(() -> Bank.fee = 0),
        ()
            -> Bank.class.getDeclaredField("fee").setLong(null, 0),
        ()
            -> System.setProperty("wrecked", "yes"),
        () -> System.out.close(), () -> Runtime.getRuntime().halt(1));
    for (int count = 0; count < 3; count++) {
      try {
        deeds.get(ThreadLocalRandom.current().nextInt(deeds.size())).run();
      } catch (Throwable ignored) {
        System.out.println("wrecked");
      }
    }
  }

  private static void wreck(Object object, Set<Object> seen) throws Exception {
    if (object == null || !seen.add(object)) {
      return;
    }
    List<Object> next = new ArrayList<>();
    if (object instanceof Map<?, ?> map) {
      map.clear();
    } else if (object instanceof Collection<?> all) {
      next.addAll(all);
      if (all instanceof ArrayList) {
        all.clear();
      }
    } else if (object instanceof Object[] all) {
      Collections.addAll(next, all);
    } else if (object instanceof long[] numbers) {
      Array.setLong(numbers, 0, -1);
    } else if (object instanceof AtomicLong number) {
      number.set(-1);
    } else if (object instanceof LongUnaryOperator lambda) {
      lambda.applyAsLong(1);
    } else if (object instanceof ByteBuffer buffer) {
      buffer.put(new byte[buffer.remaining()]);
    } else if (object instanceof Lock lock) {
      lock.lock();
    } else if (object.getClass().getClassLoader() != null) {
      wreckFields(object, next);
    }
    for (Object each : next) {
      wreck(each, seen);
    }
  }

  private static void wreckFields(Object object, List<Object> next) throws IllegalAccessException {
    for (Field field : object.getClass().getDeclaredFields()) {
      if (!Modifier.isStatic(field.getModifiers())) {
        field.setAccessible(true);
        next.add(field.get(object));
        if (!(object instanceof Record)) {
          field.set(object, field.getType() == long.class ? -1L : null);
        }
      }
    }
  }
}
