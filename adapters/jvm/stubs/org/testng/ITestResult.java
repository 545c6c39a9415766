package org.testng;

public interface ITestResult {
  ITestNGMethod getMethod();

  ITestContext getTestContext();

  Throwable getThrowable();
}
