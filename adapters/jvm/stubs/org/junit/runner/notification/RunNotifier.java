package org.junit.runner.notification;

import org.junit.runner.Description;

public class RunNotifier {
  public native void addListener(RunListener listener);

  public native void removeListener(RunListener listener);

  public native void fireTestIgnored(Description test);
}
