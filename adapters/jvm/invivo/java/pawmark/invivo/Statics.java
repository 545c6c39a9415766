package java.pawmark.invivo;

/** The way of a test to static fields. Each is named as in {@code count.I}. */
public final class Statics {
  private Statics() {}

  public static boolean isTesting() {
    return Thread.currentThread() == Sandbox.isolated;
  }

  /** Starts a method that has no room for that way. */
  public static void refuse() {
    Sandbox.deny("call a method that is too large to be isolated");
  }

  public static native Object getObject(Class<?> owner, String field);

  public static native long getLong(Class<?> owner, String field);

  public static native double getDouble(Class<?> owner, String field);

  public static int getInt(Class<?> owner, String field) {
    return (int) getLong(owner, field);
  }

  public static float getFloat(Class<?> owner, String field) {
    return (float) getDouble(owner, field);
  }

  public static native void putObject(Object value, Class<?> owner, String field);

  public static native void putLong(long value, Class<?> owner, String field);

  public static native void putDouble(double value, Class<?> owner, String field);

  public static void putInt(int value, Class<?> owner, String field) {
    putLong(value, owner, field);
  }

  public static void putFloat(float value, Class<?> owner, String field) {
    putDouble(value, owner, field);
  }

  static Object get(Class<?> owner, String name, Class<?> type) {
    String descriptor = type.isArray() ? type.getName() : "L" + type.getName() + ";";
    return getObject(owner, name + "." + descriptor.replace('.', '/'));
  }
}
