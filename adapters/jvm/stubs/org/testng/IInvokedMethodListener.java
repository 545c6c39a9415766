package org.testng;

public interface IInvokedMethodListener extends ITestNGListener {
  void beforeInvocation(IInvokedMethod invoked, ITestResult result);

  void afterInvocation(IInvokedMethod invoked, ITestResult result);
}
