package java.pawmark.invivo;

import java.io.File;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.ref.WeakReference;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.Predicate;

/** Finds a test, and runs it. What goes wrong comes back as text. */
final class Tests {
  private static final int MOST_CHARACTERS = 16_000;
  private static final int MOST_CAUSES = 32;
  private static final Map<ClassLoader, WeakReference<Loader>> LOADERS = new WeakHashMap<>();

  private final Method method;
  private final Predicate<Object[]> policy;

  /** Its classes are the tests' own, and production never uses them. */
  static final class Loader extends URLClassLoader {
    Loader(URL[] urls, ClassLoader parent) {
      super(urls, parent);
    }
  }

  private Tests(Method method, Predicate<Object[]> policy) {
    this.method = method;
    this.policy = policy;
  }

  static boolean isOwn(Class<?> type) {
    return type.getClassLoader() instanceof Loader;
  }

  /** The words are the test's class, its name, the policy or nothing, and then the class path. */
  @SuppressWarnings("unchecked")
  static Object find(Class<?> bound, String[] words) {
    try {
      ClassLoader loader = loader(bound.getClassLoader(), words);
      Object policy = words[2].isEmpty() ? null : make(load(words[2], loader));
      if (policy != null && !(policy instanceof Predicate)) {
        return words[2] + " must implement Predicate<Object[]>";
      }
      Class<?> type = load(words[0], loader);
      Method method = methodOf(type, words[1]);
      return method == null ? words[0] + " must declare one method " + words[1]
                            : new Tests(method, (Predicate<Object[]>) policy);
    } catch (ClassNotFoundException | NoClassDefFoundError missing) {
      return "the class " + missing.getMessage()
          + " is not found; add its folder or its jar to class-path";
    } catch (Throwable error) {
      return "it cannot be loaded: " + error;
    }
  }

  private static ClassLoader loader(ClassLoader parent, String[] words)
      throws MalformedURLException {
    Loader loader = LOADERS.getOrDefault(parent, new WeakReference<>(null)).get();
    if (loader == null) {
      URL[] urls = new URL[words.length - 3];
      for (int position = 0; position < urls.length; position++) {
        urls[position] = new File(words[3 + position]).toURI().toURL();
      }
      loader = new Loader(urls, parent);
      LOADERS.put(parent, new WeakReference<>(loader));
    }
    return loader;
  }

  /** A nested class may be written with a dot. */
  private static Class<?> load(String name, ClassLoader loader) throws ClassNotFoundException {
    for (StringBuilder tried = new StringBuilder(name);;
         tried.setCharAt(tried.lastIndexOf("."), '$')) {
      try {
        return Class.forName(tried.toString(), false, loader);
      } catch (ClassNotFoundException missing) {
        if (tried.indexOf(".") < 0) {
          throw new ClassNotFoundException(name);
        }
      }
    }
  }

  private static Method methodOf(Class<?> type, String name) {
    Method found = null;
    for (Method method : type.getDeclaredMethods()) {
      if (method.getName().equals(name) && !method.isSynthetic()) {
        if (found != null) {
          return null;
        }
        method.setAccessible(true);
        found = method;
      }
    }
    return found;
  }

  private static Object make(Class<?> type) throws ReflectiveOperationException {
    Constructor<?> constructor = type.getDeclaredConstructor();
    constructor.setAccessible(true);
    return constructor.newInstance();
  }

  /** Returns null for yes, nothing for no, and otherwise what went wrong. */
  static String declines(Object test, Object[] values) {
    try {
      Predicate<Object[]> policy = ((Tests) test).policy;
      return policy == null || policy.test(values.clone()) ? null : "";
    } catch (Throwable error) {
      return "its policy threw " + error.getClass().getName();
    }
  }

  /**
   * Returns the verdict, and then why; or for a failure its message, its stack and those of its
   * root.
   */
  static String[] run(Object test, Object[] values) {
    Method method = ((Tests) test).method;
    ClassLoader loader = method.getDeclaringClass().getClassLoader();
    // An initialiser of production's may keep it.
    Thread.currentThread().setContextClassLoader(
        loader instanceof Loader ? loader.getParent() : loader);
    String[] result;
    Sandbox.begin();
    try {
      result = attempt(method, values);
    } catch (Throwable error) {
      result = new String[] {"inconclusive", "a failure could not be described"};
    } finally {
      Sandbox.end();
      Thread.interrupted();
      Thread.currentThread().setContextClassLoader(null);
    }
    return Sandbox.denial == null ? result : new String[] {"inconclusive", Sandbox.denial};
  }

  private static String[] attempt(Method method, Object[] values) {
    try {
      Object[] given = new Object[Math.min(values.length, method.getParameterCount())];
      System.arraycopy(values, 0, given, 0, given.length);
      method.invoke(
          Modifier.isStatic(method.getModifiers()) ? null : make(method.getDeclaringClass()),
          given);
      return new String[] {"passed"};
    } catch (InvocationTargetException wrapper) {
      return describe(wrapper.getCause());
    } catch (IllegalArgumentException misfit) {
      return new String[] {
          "unfit", "its parameters must be any receiver, and then the method's first arguments"};
    } catch (ReflectiveOperationException misfit) {
      return new String[] {
          "unfit", "it must be static, or its class must have a constructor without parameters"};
    } catch (LinkageError error) {
      return describe(error);
    }
  }

  private static String[] describe(Throwable failure) {
    Throwable root = failure;
    for (int depth = 0; root.getCause() != null && depth < MOST_CAUSES; depth++) {
      if (root instanceof ExceptionInInitializerError) {
        return new String[] {
            "inconclusive", "a class could not be initialised: " + root.getCause()};
      }
      root = root.getCause();
    }
    String kind = root.getClass().getName();
    if (root instanceof OutOfMemoryError
        || kind.matches(".*(TestAborted|AssumptionViolated|\\.Skip)Exception")) {
      return new String[] {"inconclusive", "the test ended with " + kind};
    }
    if (root instanceof IllegalMonitorStateException
        && "current thread is not owner".equals(root.getMessage())) {
      return new String[] {"inconclusive",
          "the test needs a monitor that the caller may hold; enter it in the test"};
    }
    if (root instanceof IllegalAccessError) {
      String fix = "only a test on the application's own class path may use what is not public: ";
      return new String[] {"inconclusive", fix + root.getMessage().split(" \\(")[0]};
    }
    if (root instanceof LinkageError || root instanceof ClassNotFoundException) {
      return new String[] {"inconclusive", "the test could not be linked: " + root};
    }
    StringWriter stack = new StringWriter();
    failure.printStackTrace(new PrintWriter(stack));
    StringBuilder frames = new StringBuilder();
    for (StackTraceElement frame : root.getStackTrace()) {
      frames.append(
          frame.getClassName() + "." + frame.getMethodName() + ":" + frame.getLineNumber() + "\n");
    }
    return new String[] {"failed", cut(failure), cut(stack), kind, cut(frames)};
  }

  private static String cut(Object text) {
    String whole = String.valueOf(text);
    return whole.substring(0, Math.min(whole.length(), MOST_CHARACTERS));
  }
}
