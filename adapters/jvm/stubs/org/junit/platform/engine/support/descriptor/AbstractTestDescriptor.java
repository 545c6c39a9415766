package org.junit.platform.engine.support.descriptor;

import java.util.Optional;
import java.util.Set;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.UniqueId;

public abstract class AbstractTestDescriptor implements TestDescriptor {
  protected AbstractTestDescriptor(UniqueId id, String name, TestSource source) {}

  public native UniqueId getUniqueId();

  public native Optional<TestSource> getSource();

  public native Optional<TestDescriptor> getParent();

  public native void setParent(TestDescriptor parent);

  public native Set<? extends TestDescriptor> getChildren();

  public native void addChild(TestDescriptor child);

  public native void removeChild(TestDescriptor child);

  public native String getDisplayName();

  public native boolean isTest();
}
