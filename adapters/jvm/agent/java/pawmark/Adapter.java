package java.pawmark;

import java.lang.ref.SoftReference;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;

/** Joins one test framework. It loads in a child of the framework's own class loader. */
public abstract class Adapter {
  private static final String PACKAGE = "pawmark.";
  private static final Map<ClassLoader, SoftReference<Loader>> LOADERS = new WeakHashMap<>();

  /** Runs as a hooked method of the framework begins. */
  protected abstract Object begin(Object[] arguments) throws Exception;

  /** Runs as that method ends, on the same thread. */
  protected void end() {}

  static Object begin(String name, Object framework, Object... arguments) {
    try {
      return find(name, framework).begin(arguments);
    } catch (Exception | LinkageError error) {
      Agent.distrust(error);
      return null;
    }
  }

  static void end(String name, Object framework) {
    try {
      find(name, framework).end();
    } catch (Exception | LinkageError error) {
      Agent.distrust(error);
    }
  }

  private static Adapter find(String name, Object framework) throws ReflectiveOperationException {
    ClassLoader parent = ((Class<?>) framework).getClassLoader();
    Loader loader;
    synchronized (LOADERS) {
      loader = LOADERS.containsKey(parent) ? LOADERS.get(parent).get() : null;
      if (loader == null) {
        loader = new Loader(parent);
        LOADERS.put(parent, new SoftReference<>(loader));
      }
    }
    return loader.adapter(name);
  }

  private static final class Loader extends ClassLoader {
    private final Map<String, Adapter> adapters = new HashMap<>();

    Loader(ClassLoader parent) {
      super(parent);
    }

    synchronized Adapter adapter(String name) throws ReflectiveOperationException {
      if (!adapters.containsKey(name)) {
        adapters.put(name, (Adapter) loadClass(PACKAGE + name).getConstructor().newInstance());
      }
      return adapters.get(name);
    }

    /** The parent is not asked, since it would search every jar. */
    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolves)
        throws ClassNotFoundException {
      Class<?> known = findLoadedClass(name);
      byte[] bytes = known == null && name.startsWith(PACKAGE) ? Agent.adapterClass(name) : null;
      if (bytes != null) {
        return defineClass(name, bytes, 0, bytes.length, Adapter.class.getProtectionDomain());
      }
      return known == null ? super.loadClass(name, resolves) : known;
    }
  }
}
