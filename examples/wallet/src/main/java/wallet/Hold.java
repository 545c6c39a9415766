package wallet;

/** Money that is set aside for a payment. */
public final class Hold {
  final long cents;
  long captured;

  Hold(long cents) {
    this.cents = cents;
  }

  public long open() {
    return cents - captured;
  }
}
