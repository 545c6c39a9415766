package java.pawmark.invivo;

import java.io.FileDescriptor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.Map;

/** What the JDK calls. For production's threads each only compares two references. */
public final class Hooks {
  private Hooks() {}

  public static void shares() {
    Sandbox.enter(true);
  }

  public static void loads(Object receiver) {
    Sandbox.enter(receiver instanceof ClassLoader);
  }

  /** An initialiser runs once for all, and one that failed would leave its class unusable. */
  public static void initialises(Object type) {
    if (Thread.currentThread() == Sandbox.tester) {
      Sandbox.enter(!Tests.isOwn((Class<?>) type));
      Sandbox.FRESH.add((Class<?>) type);
    }
  }

  public static void leaves() {
    Sandbox.leave();
  }

  public static void exits() {
    Sandbox.deny("end the JVM");
  }

  public static void spawns() {
    Sandbox.deny("start a process");
  }

  public static void handsOver() {
    Sandbox.deny("hand work to another thread");
  }

  public static void resolves() {
    Sandbox.deny("look up a host");
  }

  public static void configures() {
    Sandbox.deny("change a setting of the JVM");
  }

  public static void steers(Object thread) {
    if (Statics.isTesting() && thread != Thread.currentThread() && ((Thread) thread).isAlive()) {
      Sandbox.deny("steer another thread");
    }
  }

  public static void takes(Object descriptor) {
    if (descriptor == FileDescriptor.in || descriptor == FileDescriptor.out
        || descriptor == FileDescriptor.err) {
      Sandbox.deny("take over a standard stream");
    }
  }

  public static void cleans(Object action) {
    if (Statics.isTesting() && action != null && !isJdks(action.getClass())) {
      handsOver();
    }
  }

  public static boolean isTesting() {
    return Statics.isTesting();
  }

  /** Such output is dropped, since it would stay in production's buffer. */
  public static boolean prints(Object stream) {
    return Statics.isTesting() && (stream == System.out || stream == System.err);
  }

  /** The finalizer's thread is not isolated, so it never hears of a test's object. */
  public static boolean finalizes(Object object) {
    return Statics.isTesting() && !isJdks(object.getClass());
  }

  public static void raises() {
    String hollow = Statics.isTesting() ? Sandbox.hollowCallee() : null;
    if (hollow != null) {
      Sandbox.note("the test used a " + hollow + ", which is left out of the copy");
    }
  }

  public static void setsField(Object field) {
    if (isProductions((Field) field)) {
      Sandbox.deny("set a static field by reflection");
    }
  }

  public static Object fieldGives(Object value, Object receiver) {
    Field field = (Field) receiver;
    boolean isCopied = isProductions(field) && !field.getType().isPrimitive();
    return isCopied ? Statics.get(field.getDeclaringClass(), field.getName(), field.getType())
                    : value;
  }

  /** The JDK must cache production's constants, and not a test's copies. */
  @SuppressWarnings({"unchecked", "rawtypes"})
  public static void listsConstants(Object type) {
    if (Statics.isTesting() && Sandbox.LISTED.add((Class<?>) type) && ((Class<?>) type).isEnum()) {
      Sandbox.enter(true);
      try {
        for (Object constant : ((Class<?>) type).getEnumConstants()) {
          Enum.valueOf((Class) type, ((Enum<?>) constant).name());
        }
      } finally {
        Sandbox.leave();
      }
    }
  }

  public static Object givesConstants(Object constants) {
    if (!Statics.isTesting() || constants == null) {
      return constants;
    }
    if (constants instanceof Map) {
      Map<Object, Object> byName = new HashMap<>();
      for (Map.Entry<?, ?> entry : ((Map<?, ?>) constants).entrySet()) {
        byName.put(entry.getKey(), copyOf(entry.getValue()));
      }
      return byName;
    }
    Object[] copies = ((Object[]) constants).clone();
    boolean isSame = true;
    for (int position = 0; position < copies.length; position++) {
      copies[position] = copyOf(copies[position]);
      isSame &= copies[position] == ((Object[]) constants)[position];
    }
    return isSame ? constants : copies;
  }

  public static Object annotationGives(Object value) {
    if (value instanceof Enum && Statics.isTesting()) {
      return copyOf(value);
    }
    return value instanceof Enum[] ? givesConstants(value) : value;
  }

  /** The labels are production's constants, which no copy would match. */
  public static void switchesOn(Object value) {
    if (Statics.isTesting() && value instanceof Enum) {
      Enum<?> constant = (Enum<?>) value;
      Sandbox.enter(true);
      boolean isCopy = constant.getDeclaringClass().getEnumConstants()[constant.ordinal()] != value;
      Sandbox.leave();
      if (isCopy) {
        Sandbox.deny("match a pattern against the copy of an enum constant");
      }
    }
  }

  private static Object copyOf(Object constant) {
    Class<?> type = ((Enum<?>) constant).getDeclaringClass();
    return isJdks(type) ? constant : Statics.get(type, ((Enum<?>) constant).name(), type);
  }

  private static boolean isProductions(Field field) {
    Class<?> owner = field.getDeclaringClass();
    return Statics.isTesting() && Modifier.isStatic(field.getModifiers()) && !Tests.isOwn(owner);
  }

  private static boolean isJdks(Class<?> type) {
    return type.getClassLoader() == null;
  }
}
