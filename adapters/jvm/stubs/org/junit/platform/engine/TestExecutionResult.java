package org.junit.platform.engine;

public class TestExecutionResult {
  public enum Status {}

  public native Status getStatus();
}
