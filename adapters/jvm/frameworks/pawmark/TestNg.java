package pawmark;

import java.pawmark.Adapter;
import java.pawmark.Agent;
import org.testng.TestNG;

/** TestNG: adds a listener to each run. */
public final class TestNg extends Adapter {
  @Override
  protected Object begin(Object[] arguments) {
    if (!Agent.isBusy() && !Agent.isCalledByProject()) {
      ((TestNG) arguments[0]).addListener(new TestNgRun());
    }
    return null;
  }
}
