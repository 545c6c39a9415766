package org.junit.platform.engine;

import java.util.Optional;
import java.util.Set;

public interface TestDescriptor {
  UniqueId getUniqueId();

  Optional<TestSource> getSource();

  Optional<TestDescriptor> getParent();

  void setParent(TestDescriptor parent);

  Set<? extends TestDescriptor> getChildren();

  void addChild(TestDescriptor child);

  void removeChild(TestDescriptor child);

  String getDisplayName();

  Type getType();

  boolean isTest();

  enum Type { TEST }
}
