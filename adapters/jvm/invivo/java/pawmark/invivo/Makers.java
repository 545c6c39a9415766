package java.pawmark.invivo;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Proxy;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.Currency;

/** Makes what the agent cannot make through JNI alone. */
final class Makers {
  /** The threads that an initialiser makes beneath a test inherit it. */
  private static final ThreadGroup MAIN = Thread.currentThread().getThreadGroup();

  private Makers() {}

  static Thread thread(String name) {
    return new Thread(MAIN, name);
  }

  static Object timeout() {
    return new Denied("the test took too long");
  }

  static Object array(Class<?> type, int length) {
    return Array.newInstance(type.getComponentType(), length);
  }

  static void clear(Object[] objects, int count) {
    Arrays.fill(objects, 0, count, null);
  }

  /** There is no original in a replay. */
  static Object mute(String type, Object original) throws ClassNotFoundException {
    return Mute.of(original == null
            ? type(type)
            : Class.forName(type, false, original.getClass().getClassLoader()));
  }

  /** From here on, these serve a replay. */
  static Class<?> type(String name) throws ClassNotFoundException {
    for (Class<?> primitive :
        MethodType.fromMethodDescriptorString("(ZBCSIJFD)V", null).parameterList()) {
      if (primitive.getName().equals(name)) {
        return primitive;
      }
    }
    return name.equals("void") ? void.class
                               : Class.forName(name, false, ClassLoader.getSystemClassLoader());
  }

  static Class<?> proxyType(String[] names) throws ClassNotFoundException {
    Class<?>[] interfaces = new Class<?>[ names.length ];
    for (int position = 0; position < names.length; position++) {
      interfaces[position] = type(names[position]);
    }
    return Proxy.newProxyInstance(ClassLoader.getSystemClassLoader(), interfaces, new Mute())
        .getClass();
  }

  static Object box(Class<?> type, long integer, double real) {
    Object[] boxes = {integer != 0, (byte) integer, (char) integer, (short) integer, (int) integer,
        integer, (float) real, real};
    for (Object box : boxes) {
      if (box.getClass() == type) {
        return box;
      }
    }
    return null;
  }

  static String nameOf(Object shared) {
    return shared instanceof Currency || shared instanceof Charset ? shared.toString() : null;
  }

  /** A string, or what has that name. */
  static Object named(Class<?> type, String text) {
    if (type == Currency.class) {
      return Currency.getInstance(text);
    }
    return type == String.class ? text.intern() : Charset.forName(text);
  }

  /** Stands for all that only production has. */
  static Object standIn(Class<?> type) {
    return ClassLoader.class.isAssignableFrom(type) ? ClassLoader.getSystemClassLoader() : null;
  }

  static boolean fits(Class<?> type, String descriptor) {
    ClassLoader loader = ClassLoader.getSystemClassLoader();
    return type == null
        || MethodType.fromMethodDescriptorString("()" + descriptor, loader)
               .returnType()
               .isAssignableFrom(type);
  }
}
