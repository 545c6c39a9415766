package pawmark.android;

import java.util.BitSet;
import java.util.concurrent.atomic.AtomicInteger;

/** What the probes in an app's classes call. */
public final class Probes {
  /** Since they were last taken. */
  private static final byte[] HITS = new byte[Table.size()];

  /** What counts for every later test. */
  private static final byte[] KEPT = new byte[HITS.length];

  /** How many threads are beneath a keeper. While none is, a probe need not look at its thread. */
  private static final AtomicInteger KEEPING = new AtomicInteger();

  private static final ThreadLocal<Keeper> OUTERMOST = new ThreadLocal<>();

  private static final class Keeper {
    int site;
    int calls;
  }

  private Probes() {}

  public static void hit(int site) {
    HITS[site] = 1;
    if (KEEPING.get() > 0 && KEPT[site] == 0 && outermost().calls > 0) {
      KEPT[site] = 1;
    }
  }

  public static void enter(int site) {
    Keeper keeper = outermost();
    if (keeper.calls == 0) {
      KEEPING.incrementAndGet();
      keeper.site = site;
    }
    if (keeper.site == site) {
      keeper.calls++;
    }
    HITS[site] = 1;
    KEPT[site] = 1;
  }

  /** In an app, all that a keeper does lasts too. */
  public static void enterLasting(int site) {
    enter(site);
  }

  public static void exit(int site) {
    Keeper keeper = outermost();
    if (keeper.site == site && keeper.calls > 0 && --keeper.calls == 0) {
      KEEPING.decrementAndGet();
    }
  }

  private static Keeper outermost() {
    Keeper keeper = OUTERMOST.get();
    if (keeper == null) {
      keeper = new Keeper();
      OUTERMOST.set(keeper);
    }
    return keeper;
  }

  /** Clears only the hits that it returns, since other threads go on. */
  static BitSet take() {
    BitSet sites = new BitSet();
    for (int site = 0; site < HITS.length; site++) {
      if (HITS[site] != 0) {
        HITS[site] = 0;
        sites.set(site);
      }
    }
    return sites;
  }

  /** All that a test which starts now inherits. */
  static BitSet inherit() {
    BitSet sites = take();
    for (int site = 0; site < KEPT.length; site++) {
      if (sites.get(site) || KEPT[site] != 0) {
        KEPT[site] = 1;
        sites.set(site);
      }
    }
    return sites;
  }
}
