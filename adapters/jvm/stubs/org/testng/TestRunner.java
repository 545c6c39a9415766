package org.testng;

import java.util.Collection;

public class TestRunner {
  public native Collection<ITestClass> getTestClasses();
}
