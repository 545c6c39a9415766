package java.pawmark.service;

import java.util.Arrays;

/** The sites that were lately reached for one test and beneath one keeper, as bits in pages. */
final class Hits {
  private static final int PAGE_SHIFT = 10;
  private static final int WORD_SHIFT = 5;
  private static final int PAGE_WORDS = 1 << (PAGE_SHIFT - WORD_SHIFT);
  private static final int[][] NO_PAGES = {};
  private static final long CLEAN = 0;

  final int keeper;
  final boolean isLasting;
  private final String test;

  /** Volatile, so that a compiled loop notices when the set has been emptied. */
  private volatile int[][] pages = NO_PAGES;

  private volatile long from = CLEAN;
  private int count;

  Hits(String test, int keeper, boolean isLasting) {
    this.test = test;
    this.keeper = keeper;
    this.isLasting = isLasting;
  }

  void add(int site) {
    int[][] known = pages;
    int[] page = site >> PAGE_SHIFT < known.length ? known[site >> PAGE_SHIFT] : null;
    if (page == null || (page[site >> WORD_SHIFT & (PAGE_WORDS - 1)] & 1 << site) == 0) {
      addNew(site);
    }
  }

  boolean isClean() {
    return from == CLEAN;
  }

  /** Has the set sent, even if it stays empty. A stack overflow in here leaves it clean. */
  synchronized void touch() {
    if (isClean()) {
      long now = Native.now();
      Drainer.queue(this);
      from = now;
    }
  }

  private synchronized void addNew(int site) {
    try {
      touch();
      int number = site >> PAGE_SHIFT;
      if (number >= pages.length) {
        pages = Arrays.copyOf(pages, number + 1);
      }
      if (pages[number] == null) {
        pages[number] = new int[PAGE_WORDS];
      }
      int word = site >> WORD_SHIFT & (PAGE_WORDS - 1);
      count += ~pages[number][word] >>> site & 1;
      pages[number][word] |= 1 << site;
    } catch (OutOfMemoryError error) {
      Native.lose(Drainer.NO_MEMORY);
    }
  }

  void report() {
    long since;
    int[] sites;
    synchronized (this) {
      since = from;
      sites = takeSites();
      from = CLEAN;
    }
    if (since != CLEAN) {
      Native.report(test, keeper, isLasting, since, sites);
    }
  }

  private int[] takeSites() {
    int[] sites = new int[count];
    for (int number = 0; count > 0; number++) {
      int[] page = pages[number];
      for (int word = 0; page != null && word < PAGE_WORDS; word++) {
        for (int bits = page[word]; bits != 0; bits &= bits - 1) {
          int bit = Integer.numberOfTrailingZeros(bits);
          sites[--count] = number << PAGE_SHIFT | word << WORD_SHIFT | bit;
        }
        page[word] = 0;
      }
    }
    return sites;
  }
}
