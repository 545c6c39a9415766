package java.pawmark.invivo;

/** Unwinds a test that cannot go on. Catching it does not change the verdict. */
final class Denied extends Error {
  Denied(String why) {
    super(why, null, false, false);
  }
}
