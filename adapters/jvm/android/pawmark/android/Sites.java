package pawmark.android;

import java.util.BitSet;

/**
 * The table of sites, with a row for each: some numbers, a tab, and the site as JSON. A method's
 * number is that of its class, and a class has those of the classes that it names. A last row has
 * the classes without probes, and the client's name.
 */
final class Sites {
  private static final int COUNT = Table.size();
  private static final String TEXT = join(Table.parts());
  private static final int[] STARTS = new int[COUNT + 2];

  static {
    for (int row = 1; row < STARTS.length; row++) {
      STARTS[row] = TEXT.indexOf('\n', STARTS[row - 1]) + 1;
    }
  }

  private Sites() {}

  private static String join(String[] parts) {
    StringBuilder text = new StringBuilder();
    for (String part : parts) {
      text.append(part);
    }
    return text.toString();
  }

  /** As JSON. */
  static String client() {
    return json(COUNT);
  }

  static String json(int site) {
    return TEXT.substring(TEXT.indexOf('\t', STARTS[site]) + 1, STARTS[site + 1] - 1);
  }

  /** No probe sees a class load, so this adds the classes that the methods may have needed. */
  static BitSet withClasses(BitSet methods) {
    BitSet classes = numbersOf(methods);
    addNumbers(COUNT, classes);
    BitSet sites = numbersOf(classes);
    sites.or(classes);
    sites.or(methods);
    return sites;
  }

  private static BitSet numbersOf(BitSet rows) {
    BitSet numbers = new BitSet();
    for (int row = rows.nextSetBit(0); row >= 0; row = rows.nextSetBit(row + 1)) {
      addNumbers(row, numbers);
    }
    return numbers;
  }

  private static void addNumbers(int row, BitSet numbers) {
    for (String number : TEXT.substring(STARTS[row], TEXT.indexOf('\t', STARTS[row])).split(" ")) {
      if (number.length() > 0) {
        numbers.set(Integer.parseInt(number));
      }
    }
  }
}
