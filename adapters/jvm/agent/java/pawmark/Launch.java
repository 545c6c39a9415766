package java.pawmark;

import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;

/** What the JVM looks like once its runner has set it up. */
final class Launch {
  private Launch() {}

  /** The URLs of the loaders that a runner has put on top of the JVM's own, the outermost first. */
  static String[] classPath(Class<?> loaded) {
    List<String> urls = new ArrayList<>();
    add(loaded.getClassLoader(), urls);
    add(Thread.currentThread().getContextClassLoader(), urls);
    return urls.toArray(new String[0]);
  }

  private static void add(ClassLoader loader, List<String> urls) {
    if (loader != null) {
      add(loader.getParent(), urls);
    }
    if (loader instanceof URLClassLoader) {
      for (URL url : ((URLClassLoader) loader).getURLs()) {
        if ("file".equals(url.getProtocol())) {
          urls.add(url.getFile());
        }
      }
    }
  }
}
