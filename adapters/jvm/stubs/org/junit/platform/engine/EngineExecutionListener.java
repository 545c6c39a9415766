package org.junit.platform.engine;

public interface EngineExecutionListener {
  void executionSkipped(TestDescriptor descriptor, String reason);

  void dynamicTestRegistered(TestDescriptor descriptor);

  void executionStarted(TestDescriptor descriptor);

  void executionFinished(TestDescriptor descriptor, TestExecutionResult result);
}
