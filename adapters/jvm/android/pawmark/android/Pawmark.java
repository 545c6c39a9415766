package pawmark.android;

import java.io.IOException;
import java.util.BitSet;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadFactory;

/**
 * Starts and stops tests in an app with probes, one at a time.
 *
 * <p>Requests leave in order, on a thread of their own. Each future tells whether the collector
 * took them. If not, a line on standard error says why, and the test's record is incomplete or
 * missing.
 */
public final class Pawmark {
  private static final ExecutorService UPLOADER =
      Executors.newSingleThreadExecutor(new ThreadFactory() {
        @Override
        public Thread newThread(Runnable work) {
          Thread thread = new Thread(work, "Pawmark");
          thread.setDaemon(true);
          return thread;
        }
      });

  private static String revision = "null";
  private static Run current;
  private static Future<Boolean> started;

  /** Holds the run that was current when it was made. */
  private abstract static class Request implements Callable<Boolean> {
    private final Run run = current;

    abstract void send(Run run) throws IOException;

    @Override
    public Boolean call() {
      try {
        if (run == null) {
          throw new IOException("no test is under way; call Pawmark.start first");
        }
        send(run);
        return true;
      } catch (IOException | RuntimeException error) {
        System.err.println("pawmark: " + error.getMessage());
        return false;
      }
    }
  }

  private Pawmark() {}

  /**
   * Names the commit that the app was built from, and its folder in the repository. Otherwise the
   * collector's working tree counts.
   */
  public static synchronized void setRevision(String id, String folder) {
    revision = "{\"id\":" + Collector.quote(id == null ? "" : id)
        + ",\"folder\":" + Collector.quote(folder == null ? "" : folder) + "}";
  }

  /**
   * Starts a test by its name, or joins a run that was begun elsewhere, by its id or its baggage. A
   * test that is under way is stopped without a verdict.
   */
  public static synchronized Future<Boolean> start(String collector, String token, String test) {
    if (current != null) {
      stop(null);
    }
    final BitSet inherited = Probes.inherit();
    current = new Run(new Collector(collector, token), test, revision);
    started = UPLOADER.submit(new Request() {
      @Override
      void send(Run run) throws IOException {
        run.begin(inherited);
      }
    });
    return started;
  }

  public static synchronized Future<Boolean> step(final String name, final boolean isSetUp) {
    final BitSet before = take();
    return UPLOADER.submit(new Request() {
      @Override
      void send(Run run) throws IOException {
        run.step(before, name, isSetUp);
      }
    });
  }

  /**
   * Takes {@code passed}, {@code failed} or {@code cancelled}. Null cancels a test, but leaves a
   * run that was begun elsewhere to be ended there.
   */
  public static synchronized Future<Boolean> stop(final String verdict) {
    final BitSet rest = take();
    Future<Boolean> stopped = UPLOADER.submit(new Request() {
      @Override
      void send(Run run) throws IOException {
        run.end(rest, verdict);
      }
    });
    current = null;
    return stopped;
  }

  /** What runs between tests waits for the next one. */
  private static BitSet take() {
    return current == null ? new BitSet() : Probes.take();
  }

  /**
   * The value for the {@code baggage} header of the app's requests, or null outside a test. It
   * waits until the collector has answered {@link #start}.
   */
  public static String baggage() {
    Run run;
    Future<Boolean> start;
    synchronized (Pawmark.class) {
      run = current;
      start = started;
    }
    if (run == null) {
      return null;
    }
    try {
      start.get();
    } catch (InterruptedException error) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException error) {
      System.err.println("pawmark: " + error.getCause());
    }
    return run.baggage();
  }
}
