package wallet;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class WalletTest {
  private final Wallet wallet = new Wallet("4111-0000", 1000);
  private final Hold hold = wallet.hold(300);

  @Test
  void aHoldIsNotAvailable() {
    assertEquals(700, wallet.available());
  }

  @Test
  void aHoldCanBeCapturedInParts() {
    wallet.capture(hold, 100);
    assertEquals(200, hold.open());
    assertEquals(700, wallet.available());
  }

  @Test
  void aReleasedHoldIsAvailableAgain() {
    wallet.release(hold);
    assertEquals(1000, wallet.available());
  }
}
