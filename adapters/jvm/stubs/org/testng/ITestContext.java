package org.testng;

public interface ITestContext {
  String getName();
}
