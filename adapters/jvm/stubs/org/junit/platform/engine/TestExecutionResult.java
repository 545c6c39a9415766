package org.junit.platform.engine;

public class TestExecutionResult {
  public enum Status {}

  public native Status getStatus();

  public static native TestExecutionResult successful();
}
