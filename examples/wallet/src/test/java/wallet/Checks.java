package wallet;

import static org.junit.jupiter.api.Assertions.assertEquals;

/** In-vivo tests. They get copies, and so may do with them what they like. */
final class Checks {
  private Checks() {}

  static void releaseFreesWhatIsOpen(Wallet wallet, Hold hold) {
    long before = wallet.available();
    wallet.release(hold);
    assertEquals(hold.open(), wallet.available() - before, "cents freed in " + wallet);
  }
}
