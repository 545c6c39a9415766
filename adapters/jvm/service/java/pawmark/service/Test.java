package java.pawmark.service;

import java.util.concurrent.ConcurrentHashMap;

/** The sets of hits for one id in the baggage. */
final class Test {
  static final Test NONE = new Test(null);

  private static final int MAX_KNOWN = 128;
  private static final int MAX_ID_LENGTH = 128;
  private static final int RECENT = 64;

  /** Only a cache: a thread that holds a forgotten one goes on with it. */
  private static final ConcurrentHashMap<String, Test> KNOWN = new ConcurrentHashMap<>();

  private final String id;
  private final ConcurrentHashMap<Integer, Hits> sets = new ConcurrentHashMap<>();

  /** Spares a busy keeper the map. */
  private final Hits[] recent = new Hits[RECENT];

  private Test(String id) {
    this.id = id;
  }

  static Test withId(String id) {
    if (id == null || id.length() > MAX_ID_LENGTH) {
      return NONE;
    }
    Test test = KNOWN.get(id);
    if (test == null) {
      if (KNOWN.size() >= MAX_KNOWN) {
        KNOWN.clear();
      }
      test = new Test(id);
      KNOWN.put(id, test);
    }
    return test;
  }

  Hits hits(int keeper, boolean isLasting) {
    int key = isLasting ? ~keeper : keeper;
    Hits hits = recent[key & (RECENT - 1)];
    boolean fits = hits != null && hits.keeper == keeper && hits.isLasting == isLasting;
    return fits ? hits : lookUp(key, keeper, isLasting);
  }

  /** Two threads may each make the same set, and then both are sent. */
  private Hits lookUp(int key, int keeper, boolean isLasting) {
    Hits hits = sets.get(key);
    if (hits == null) {
      hits = new Hits(id, keeper, isLasting);
      sets.put(key, hits);
    }
    recent[key & (RECENT - 1)] = hits;
    return hits;
  }
}
