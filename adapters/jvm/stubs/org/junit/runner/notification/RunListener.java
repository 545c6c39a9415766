package org.junit.runner.notification;

import org.junit.runner.Description;

public class RunListener {
  public native void testStarted(Description test);

  public native void testFinished(Description test);

  public native void testIgnored(Description test);

  public native void testFailure(Failure failure);

  public native void testAssumptionFailure(Failure failure);
}
