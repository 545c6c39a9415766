package org.testng;

public class TestNG {
  public native void addListener(ITestNGListener listener);
}
