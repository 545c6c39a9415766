package pawmark;

import java.pawmark.Adapter;
import java.pawmark.Agent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.runner.Runner;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;
import org.junit.runner.notification.RunNotifier;

/** JUnit 4, and JUnit 3 beneath it: follows each runner of a class or a suite. */
public final class JUnit extends Adapter {
  private final List<JUnitRun> active = new CopyOnWriteArrayList<>();
  private final Map<RunNotifier, Aftermath> aftermaths = new WeakHashMap<>();

  /** For each call under way: its run, or null if it is part of another. */
  private final ThreadLocal<List<JUnitRun>> calls = new ThreadLocal<>();

  @Override
  protected Object begin(Object[] arguments) {
    if (calls.get() == null) {
      calls.set(new ArrayList<>());
    }
    List<JUnitRun> own = calls.get();
    own.add(null);
    JUnitRun run = new JUnitRun((Runner) arguments[0], (RunNotifier) arguments[1]);
    boolean sharesNotifier = false;
    for (JUnitRun other : active) {
      sharesNotifier |= other.notifier == run.notifier;
      if (other.notifier == run.notifier && other.holds(run.description)) {
        run.parent = other;
      }
    }
    // A class that runs in parallel makes the agent busy before it is active, and after.
    boolean isBusy = Agent.isBusy() && !hasFollowed(run.notifier);
    boolean isInTest = !sharesNotifier && (isBusy || Agent.isCalledByProject());
    if (isInTest || run.isNameless() || (run.parent != null && !run.parent.isSuite)) {
      return false;
    }
    if (!run.isSuite && !run.select()) {
      return false;
    }
    if (run.isWhollySkipped()) {
      // The hooked method returns at once, so it has no end.
      own.remove(own.size() - 1);
      return true;
    }
    aftermath(run.notifier).ended.remove(run.name);
    run.open();
    active.add(run);
    own.set(own.size() - 1, run);
    return false;
  }

  @Override
  protected void end() {
    JUnitRun run = calls.get().remove(calls.get().size() - 1);
    if (run != null) {
      active.remove(run);
      run.close();
      aftermath(run.notifier).ended.add(run.name);
    }
  }

  private synchronized boolean hasFollowed(RunNotifier notifier) {
    return aftermaths.containsKey(notifier);
  }

  private synchronized Aftermath aftermath(RunNotifier notifier) {
    if (!aftermaths.containsKey(notifier)) {
      aftermaths.put(notifier, new Aftermath());
      notifier.addListener(aftermaths.get(notifier));
    }
    return aftermaths.get(notifier);
  }

  /** A runner around the one that was followed, such as Mockito's, may fail the class later. */
  private static final class Aftermath extends RunListener {
    final Set<String> ended = ConcurrentHashMap.newKeySet();

    @Override
    public void testFailure(Failure failure) {
      String name = failure.getDescription().getClassName();
      if (name != null && ended.contains(name)) {
        Agent.closeGroup(name, true);
      }
    }
  }
}
