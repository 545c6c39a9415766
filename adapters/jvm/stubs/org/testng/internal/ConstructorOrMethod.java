package org.testng.internal;

public class ConstructorOrMethod {
  public native Class<?>[] getParameterTypes();
}
