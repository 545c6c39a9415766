package java.pawmark.invivo;

import java.util.Arrays;
import jdk.internal.vm.annotation.DontInline;

/**
 * The way of a test to static fields. Each is named as in {@code count.I}.
 *
 * <p>Inlined, a branch that a test takes here for the first time would discard production's code.
 */
public final class Statics {
  /**
   * The latest readings of the test under way, since the agent is slow to ask in a loop. The place
   * goes by the name alone, as a subclass may name the same field.
   */
  private static final Reading[] READINGS = new Reading[256];

  private static final class Reading {
    final Class<?> owner;
    final String field;
    final Object value;

    Reading(Class<?> owner, String field, Object value) {
      this.owner = owner;
      this.field = field;
      this.value = value;
    }
  }

  private Statics() {}

  public static boolean isTesting() {
    return Thread.currentThread() == Sandbox.isolated;
  }

  /** Starts a method that has no room for that way. */
  public static void refuse() {
    Sandbox.deny("call a method that is too large to be isolated");
  }

  @DontInline
  public static Object getObject(Class<?> owner, String field) {
    Reading known = recall(owner, field);
    return known != null ? known.value : remember(owner, field, readObject(owner, field));
  }

  @DontInline
  public static long getLong(Class<?> owner, String field) {
    Reading known = recall(owner, field);
    return (Long) (known != null ? known.value : remember(owner, field, readLong(owner, field)));
  }

  @DontInline
  public static double getDouble(Class<?> owner, String field) {
    Reading known = recall(owner, field);
    return (
        Double) (known != null ? known.value : remember(owner, field, readDouble(owner, field)));
  }

  public static int getInt(Class<?> owner, String field) {
    return (int) getLong(owner, field);
  }

  public static float getFloat(Class<?> owner, String field) {
    return (float) getDouble(owner, field);
  }

  @DontInline
  public static void putObject(Object value, Class<?> owner, String field) {
    writeObject(value, owner, field);
    READINGS[placeOf(field)] = null;
  }

  @DontInline
  public static void putLong(long value, Class<?> owner, String field) {
    writeLong(value, owner, field);
    READINGS[placeOf(field)] = null;
  }

  @DontInline
  public static void putDouble(double value, Class<?> owner, String field) {
    writeDouble(value, owner, field);
    READINGS[placeOf(field)] = null;
  }

  public static void putInt(int value, Class<?> owner, String field) {
    putLong(value, owner, field);
  }

  public static void putFloat(float value, Class<?> owner, String field) {
    putDouble(value, owner, field);
  }

  static Object get(Class<?> owner, String name, Class<?> type) {
    String descriptor = type.isArray() ? type.getName() : "L" + type.getName() + ";";
    return readObject(owner, name + "." + descriptor.replace('.', '/'));
  }

  static void forget() {
    Arrays.fill(READINGS, null);
  }

  private static int placeOf(String field) {
    return field.hashCode() & READINGS.length - 1;
  }

  /** The name is a constant, and so the same object each time. */
  private static Reading recall(Class<?> owner, String field) {
    Reading known = READINGS[placeOf(field)];
    return known != null && known.owner == owner && known.field == field ? known : null;
  }

  /** A test's own class changes its fields without coming this way. */
  private static Object remember(Class<?> owner, String field, Object value) {
    if (!Tests.isOwn(owner)) {
      READINGS[placeOf(field)] = new Reading(owner, field, value);
    }
    return value;
  }

  private static native Object readObject(Class<?> owner, String field);

  private static native long readLong(Class<?> owner, String field);

  private static native double readDouble(Class<?> owner, String field);

  private static native void writeObject(Object value, Class<?> owner, String field);

  private static native void writeLong(long value, Class<?> owner, String field);

  private static native void writeDouble(double value, Class<?> owner, String field);
}
