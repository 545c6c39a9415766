package org.testng;

import java.util.List;
import org.testng.internal.ConstructorOrMethod;

public interface ITestNGMethod {
  ITestClass getTestClass();

  Class<?> getRealClass();

  String getMethodName();

  List<Integer> getInvocationNumbers();

  String[] getMethodsDependedUpon();

  String[] getGroupsDependedUpon();

  int getPriority();

  boolean isBeforeSuiteConfiguration();

  boolean isAfterSuiteConfiguration();

  boolean isBeforeTestConfiguration();

  boolean isAfterTestConfiguration();

  boolean isBeforeGroupsConfiguration();

  boolean isAfterGroupsConfiguration();

  boolean isBeforeMethodConfiguration();

  boolean isAfterMethodConfiguration();

  ConstructorOrMethod getConstructorOrMethod();
}
