package pawmark;

import java.util.SortedSet;

/** Names a class that is one test by what it holds, since a filter may have left only some. */
final class Wholes {
  private Wholes() {}

  static String name(String type, int count, SortedSet<String> tests, String suites) {
    String digest = Integer.toHexString(tests.toString().hashCode());
    return type + " [" + count + " tests, " + digest + "]" + suites;
  }
}
