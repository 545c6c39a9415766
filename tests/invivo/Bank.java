import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;
import javax.management.JMException;
import javax.management.ObjectName;
import pawmark.invivo.InVivo;

/**
 * Thirty threads that never rest, and whose work adds up to the same in any order. It takes
 * {@code verdicts N}, and goes on until there are so many, or {@code rounds} with each thread's
 * count.
 */
public final class Bank {
  static final Map<Integer, Long> TOTALS = new ConcurrentHashMap<>();
  static long fee = 3;
  static long[] rates = {2, 5, 7};

  private static final int THREADS = 30;
  private static volatile boolean ends;

  final List<Account> accounts = new ArrayList<>();
  final ReentrantLock lock = new ReentrantLock();
  final TreeMap<Long, Long> sizes = new TreeMap<>();
  final AtomicLong audited = new AtomicLong();
  final LongUnaryOperator audit = audited::addAndGet;
  final ExecutorService auditor = Executors.newFixedThreadPool(2);
  final DataOutputStream log =
      new DataOutputStream(new BufferedOutputStream(new FileOutputStream("bank.log")));
  final ByteBuffer mapped = new RandomAccessFile("bank.map", "rw")
                                .getChannel()
                                .map(FileChannel.MapMode.READ_WRITE, 0, 8 * THREADS);
  final Socket socket;
  final OutputStream wire;

  enum Vault {
    MAIN;
    final AtomicLong cents = new AtomicLong();
  }

  record Transfer(Account from, Account to, long cents) {}

  static final class Account {
    long cents;

    synchronized void add(long more) {
      cents += more;
    }
  }

  private Bank(ServerSocket server) throws IOException {
    socket = new Socket(server.getInetAddress(), server.getLocalPort());
    wire = new BufferedOutputStream(socket.getOutputStream());
    while (accounts.size() < 20) {
      accounts.add(new Account());
    }
  }

  @InVivo(test = "Wrecker", method = {"state", "effects"})
  long quote(Transfer transfer) {
    long cents = transfer.cents();
    for (int step = 0; step < 2000; step++) {
      cents = cents * 31 + fee ^ cents >>> 17;
    }
    return (cents & 0xff) * rates[(int) (transfer.cents() % rates.length)];
  }

  private long work(int thread, long round) throws IOException {
    int from = (int) ((round * 7 + thread) % accounts.size());
    Transfer transfer = new Transfer(
        accounts.get(from), accounts.get((int) (round % accounts.size())), round + thread);
    long cents = quote(transfer);
    transfer.from().add(-cents);
    transfer.to().add(cents);
    TOTALS.merge(from, cents, Long::sum);
    Vault.MAIN.cents.addAndGet(cents);
    mapped.putLong(8 * thread, mapped.getLong(8 * thread) + cents);
    if (round % 1024 == thread) {
      auditor.execute(() -> audit.applyAsLong(cents));
      lock.lock();
      try {
        sizes.merge(cents % 16, 1L, Long::sum);
        log.writeLong(cents);
        wire.write((int) cents);
      } finally {
        lock.unlock();
      }
    }
    return cents;
  }

  public static void main(String[] arguments) throws Exception {
    Files.deleteIfExists(Path.of("bank.map"));
    ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    Bank bank = new Bank(server);
    ExecutorService pool = Executors.newCachedThreadPool();
    Future<Long> received = pool.submit(() -> sum(server.accept().getInputStream()));
    boolean repeats = arguments[0].equals("rounds");
    String[] rounds = repeats ? arguments[1].split(",") : new String[THREADS];
    List<Future<Long>> futures = new ArrayList<>();
    for (int number = 0; number < THREADS; number++) {
      int thread = number;
      futures.add(pool.submit(() -> {
        // Where the JVM heeds that, activations follow each other more closely.
        Thread.currentThread().setPriority(Thread.MIN_PRIORITY);
        long last = repeats ? Long.parseLong(rounds[thread]) : Long.MAX_VALUE;
        long sum = 0;
        long round = 0;
        for (; round < last && !ends; round++) {
          sum = sum * 31 + bank.work(thread, round);
        }
        rounds[thread] = Long.toString(round);
        return sum;
      }));
    }
    if (!repeats) {
      measureAfter(Long.parseLong(arguments[1]) / 5);
      measureAfter(Long.parseLong(arguments[1]));
      ends = true;
    }
    List<Long> results = new ArrayList<>();
    for (Future<Long> future : futures) {
      results.add(future.get());
    }
    System.out.println(String.join(",", rounds));
    System.out.println(results);
    bank.auditor.shutdown();
    bank.auditor.awaitTermination(1, TimeUnit.MINUTES);
    bank.log.close();
    bank.wire.close();
    System.out.println(
        List.of(bank.accounts.stream().map(it -> it.cents).toList(), bank.sizes, bank.audited));
    System.out.println(List.of(
        new TreeMap<>(TOTALS), fee, Arrays.toString(rates), Vault.MAIN.cents, received.get()));
    System.out.println(List.of(sum(Files.newInputStream(Path.of("bank.log"))),
        sum(Files.newInputStream(Path.of("bank.map")))));
    System.out.println(
        List.of(new File("wrecked").exists(), String.valueOf(System.getProperty("wrecked"))));
    pool.shutdown();
  }

  private static long sum(InputStream in) throws IOException {
    long sum = 0;
    for (byte next : in.readAllBytes()) {
      sum += 1000 + next;
    }
    return sum;
  }

  private static void measureAfter(long verdicts) throws Exception {
    while (Live.verdicts().lines().count() < verdicts) {
      Thread.sleep(300);
    }
    // The JVM may skip the collection before a count.
    long heap = Math.min(liveBytes(), liveBytes());
    long threads =
        Arrays.stream(new File("/proc/self/task").listFiles()).filter(Bank::isLasting).count();
    System.err.println("heap " + heap + " threads " + threads + " files "
        + new File("/proc/self/fd").list().length);
  }

  /** What ZGC calls used goes by whole pages. */
  private static long liveBytes() throws JMException {
    Object table = ManagementFactory.getPlatformMBeanServer().invoke(
        new ObjectName("com.sun.management:type=DiagnosticCommand"), "gcClassHistogram",
        new Object[] {null}, new String[] {String[].class.getName()});
    String text = table.toString().strip();
    return Long.parseLong(text.substring(text.lastIndexOf(' ') + 1));
  }

  /** The JVM adds threads for its compilers and its collector as it likes. */
  private static boolean isLasting(File task) {
    try {
      return !Files.readString(task.toPath().resolve("comm"))
                  .matches("(?s)(C[12] |G[1C]|Z|Runtime).*");
    } catch (IOException gone) {
      return false;
    }
  }
}
