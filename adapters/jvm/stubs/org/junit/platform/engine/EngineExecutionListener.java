package org.junit.platform.engine;

public interface EngineExecutionListener {
  void executionSkipped(TestDescriptor descriptor, String reason);
}
