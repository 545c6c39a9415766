package pawmark;

import java.pawmark.Adapter;
import java.pawmark.Agent;
import java.util.ArrayDeque;
import java.util.Deque;

/** JUnit 4 runs a class's code as it builds the runner, as for the parameters of its tests. */
public final class JUnitBuilder extends Adapter {
  /** For each call under way: the group that it opened, or an empty name. */
  private final ThreadLocal<Deque<String>> calls = new ThreadLocal<>();

  private volatile boolean hasAsked;
  private volatile boolean isRecording;

  @Override
  protected Object begin(Object[] arguments) {
    Class<?> type = (Class<?>) arguments[0];
    if (calls.get() == null) {
      calls.set(new ArrayDeque<>());
    }
    calls.get().push("");
    if (!hasAsked) {
      isRecording = Agent.select(type, new String[0], new int[0]) != null;
      hasAsked = true;
    }
    if (isRecording && !calls.get().contains(type.getName())) {
      calls.get().pop();
      calls.get().push(type.getName());
      Agent.openGroup(type.getName(), null);
    }
    return null;
  }

  @Override
  protected void end() {
    String group = calls.get().pop();
    if (!group.isEmpty()) {
      Agent.closeGroup(group, false);
    }
  }
}
