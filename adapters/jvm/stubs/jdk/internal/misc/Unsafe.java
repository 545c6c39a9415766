package jdk.internal.misc;

public abstract class Unsafe {
  public static native Unsafe getUnsafe();

  public native long getLongVolatile(Object object, long offset);

  public native boolean compareAndSetLong(Object object, long offset, long expected, long value);
}
