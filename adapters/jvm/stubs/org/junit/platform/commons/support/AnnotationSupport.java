package org.junit.platform.commons.support;

import java.lang.annotation.Annotation;
import java.lang.reflect.AnnotatedElement;
import java.util.Optional;

public final class AnnotationSupport {
  public static native <A extends Annotation> Optional<A> findAnnotation(
      AnnotatedElement element, Class<A> type);
}
