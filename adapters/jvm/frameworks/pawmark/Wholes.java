package pawmark;

import java.util.HashMap;
import java.util.Map;
import java.util.SortedSet;

/** Names a class that is one test by what it holds, since a filter may have left only some. */
final class Wholes {
  /** A retry holds only what failed, and must stay the test that has just been due. */
  private static final Map<String, String> FIRST_NAMES = new HashMap<>();

  private Wholes() {}

  static synchronized String name(String type, int count, SortedSet<String> tests, String suites) {
    if (!FIRST_NAMES.containsKey(type + suites)) {
      String digest = Integer.toHexString(tests.toString().hashCode());
      FIRST_NAMES.put(type + suites, type + " [" + count + " tests, " + digest + "]" + suites);
    }
    return FIRST_NAMES.get(type + suites);
  }
}
