package pawmark.android;

/** Only for the compiler. {@code pawmark instrument} writes the real one, which Sites reads. */
abstract class Table {
  static native int size();

  static native String[] parts();
}
