package pawmark;

import org.junit.platform.engine.EngineExecutionListener;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.support.descriptor.AbstractTestDescriptor;

/** Tells Jupiter's listeners of the tests that Pawmark skips. */
final class JupiterSkips {
  private JupiterSkips() {}

  /** Suites and build tools fail without any test, and a parameterised method alone is none. */
  static void report(TestDescriptor descriptor, String reason, EngineExecutionListener listener) {
    if (hasTests(descriptor)) {
      listener.executionSkipped(descriptor, reason);
      return;
    }
    listener.executionStarted(descriptor);
    for (TestDescriptor child : descriptor.getChildren()) {
      report(child, reason, listener);
    }
    if (descriptor.getChildren().isEmpty()) {
      TestDescriptor invocations = new Invocations(descriptor);
      listener.dynamicTestRegistered(invocations);
      listener.executionSkipped(invocations, reason);
    }
    listener.executionFinished(descriptor, TestExecutionResult.successful());
  }

  private static boolean hasTests(TestDescriptor descriptor) {
    boolean found = descriptor.isTest();
    for (TestDescriptor child : descriptor.getChildren()) {
      found = found || hasTests(child);
    }
    return found;
  }

  /** Stands for all the tests that a method would have made. */
  private static final class Invocations extends AbstractTestDescriptor {
    Invocations(TestDescriptor method) {
      super(method.getUniqueId().append("pawmark", "skipped"), method.getDisplayName(),
          method.getSource().orElse(null));
      setParent(method);
    }

    @Override
    public TestDescriptor.Type getType() {
      return TestDescriptor.Type.TEST;
    }
  }
}
