package org.testng;

public interface ITestListener extends ITestNGListener {
  void onStart(ITestContext context);

  void onFinish(ITestContext context);

  void onTestStart(ITestResult result);

  void onTestSuccess(ITestResult result);

  void onTestFailure(ITestResult result);

  void onTestFailedButWithinSuccessPercentage(ITestResult result);

  void onTestSkipped(ITestResult result);
}
