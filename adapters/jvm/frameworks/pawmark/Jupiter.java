package pawmark;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.pawmark.Adapter;
import java.pawmark.Agent;
import java.pawmark.Agent.Outcome;
import java.util.ArrayList;
import java.util.List;
import org.junit.platform.engine.ConfigurationParameters;
import org.junit.platform.engine.EngineExecutionListener;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;

/** JUnit 5 and 6: takes the skipped tests from the engine, and stands in front of its listener. */
public final class Jupiter extends Adapter {
  @Override
  protected Object begin(Object[] arguments) throws ReflectiveOperationException {
    TestDescriptor root = (TestDescriptor) arguments[0];
    Object listener = arguments[2];
    // One constructor of the request calls another.
    boolean isWrapped = Proxy.isProxyClass(listener.getClass())
        && Proxy.getInvocationHandler(listener) instanceof Events;
    boolean isJupiter = root.getUniqueId().toString().endsWith("[engine:junit-jupiter]");
    if (isWrapped || !isJupiter || Agent.isBusy() || Agent.isCalledByProject()) {
      return null;
    }
    JupiterTree tree = new JupiterTree(root, (ConfigurationParameters) arguments[1]);
    Class<?>[] types = {EngineExecutionListener.class};
    Events events = new Events(tree, (EngineExecutionListener) listener);
    Object wrapped = Proxy.newProxyInstance(getClass().getClassLoader(), types, events);
    return tree.select() ? wrapped : null;
  }

  private static final class Events implements InvocationHandler {
    private final JupiterTree tree;
    private final EngineExecutionListener listener;

    Events(JupiterTree tree, EngineExecutionListener listener) {
      this.tree = tree;
      this.listener = listener;
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
      String event = method.getName();
      List<JupiterTree.Node> skipped = new ArrayList<>();
      try {
        if (event.startsWith("execution")) {
          skipped = follow(event, (TestDescriptor) arguments[0], arguments[arguments.length - 1]);
        }
      } catch (RuntimeException | LinkageError error) {
        Agent.distrust(error);
      }
      try {
        Object result = method.invoke(listener, arguments);
        for (JupiterTree.Node node : skipped) {
          JupiterSkips.report(node.descriptor, Agent.describeFate(node.fate), listener);
        }
        return result;
      } catch (InvocationTargetException error) {
        throw error.getCause();
      }
    }

    /** Returns what was taken from a container that has just started. */
    private synchronized List<JupiterTree.Node> follow(
        String event, TestDescriptor descriptor, Object detail) {
      JupiterTree.Node node = tree.find(descriptor);
      if (event.equals("executionStarted")) {
        if (node.descriptor == descriptor) {
          start(node);
          return node.skipped;
        }
      } else {
        Outcome outcome = outcome(detail);
        node.outcome = node.descriptor == descriptor || outcome == Outcome.FAILED
            ? worse(node.outcome, outcome)
            : node.outcome;
        if (node.descriptor == descriptor) {
          finish(node, node.outcome);
        }
      }
      return new ArrayList<>();
    }

    private static Outcome worse(Outcome one, Outcome other) {
      return one.compareTo(other) < 0 ? other : one;
    }

    /** The detail is a result, or the reason for a skip. */
    private static Outcome outcome(Object detail) {
      if (!(detail instanceof TestExecutionResult)) {
        return "Execution cancelled".equals(detail) ? Outcome.FAILED : Outcome.SKIPPED;
      }
      String status = String.valueOf(((TestExecutionResult) detail).getStatus());
      return status.equals("SUCCESSFUL") ? Outcome.PASSED
          : status.equals("ABORTED")     ? Outcome.SKIPPED
                                         : Outcome.FAILED;
    }

    private static void start(JupiterTree.Node node) {
      node.hasStarted = true;
      if (node.isTest) {
        Agent.startTest(node.name, node.parent.name);
      } else if (node.name != null) {
        Agent.openGroup(node.name, node.parent.name);
      }
    }

    /** Tests that never started end as their class does. */
    private static void finish(JupiterTree.Node node, Outcome outcome) {
      if (!node.hasStarted) {
        start(node);
      }
      for (JupiterTree.Node child : node.due) {
        if (!child.hasStarted && outcome != Outcome.PASSED) {
          finish(child, outcome);
        } else if (node.name == null && outcome == Outcome.FAILED) {
          // The engine itself fails when what its classes shared cannot be closed.
          Agent.closeGroup(child.name, true);
        }
      }
      if (node.isTest) {
        Agent.finishTest(node.name, outcome);
      } else if (node.name != null) {
        Agent.closeGroup(node.name, outcome == Outcome.FAILED);
      }
    }
  }
}
