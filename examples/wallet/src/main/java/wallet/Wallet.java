package wallet;

import java.util.HashSet;
import java.util.Set;
import pawmark.invivo.InVivo;
import pawmark.invivo.Redact;

public final class Wallet {
  @Redact private final String card;
  private final Set<Hold> holds = new HashSet<>();
  private long balance;
  private long held;

  public Wallet(String card, long balance) {
    this.card = card;
    this.balance = balance;
  }

  public synchronized long available() {
    return balance - held;
  }

  public synchronized Hold hold(long cents) {
    Hold hold = new Hold(cents);
    holds.add(hold);
    held += cents;
    return hold;
  }

  public synchronized void capture(Hold hold, long cents) {
    hold.captured += cents;
    balance -= cents;
    held -= cents;
    if (hold.open() == 0) {
      holds.remove(hold);
    }
  }

  @InVivo(test = "wallet.Checks", method = "releaseFreesWhatIsOpen")
  public synchronized void release(Hold hold) {
    if (holds.remove(hold)) {
      held -= hold.cents;
    }
  }

  @Override
  public String toString() {
    return "the wallet of card " + card;
  }
}
