import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Copies real classes into a folder, or has the JVM verify those in one. */
public final class Corpus {
  private Corpus() {}

  /** Takes {@code copy FOLDER JAR...} or {@code verify FOLDER}. */
  public static void main(String[] arguments) throws Exception {
    Path folder = Path.of(arguments[1]);
    if (arguments[0].equals("verify")) {
      verify(folder);
      return;
    }
    copy(FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/jdk.compiler"), folder);
    for (String jar : List.of(arguments).subList(2, arguments.length)) {
      try (FileSystem entries = FileSystems.newFileSystem(Path.of(jar), (ClassLoader) null)) {
        copy(entries.getPath("/"), folder);
      }
    }
  }

  private static List<String> names(Path root) throws Exception {
    try (Stream<Path> paths = Files.walk(root)) {
      return paths.map(path -> root.relativize(path).toString())
          .filter(name -> name.endsWith(".class") && !name.contains("-"))
          .sorted()
          .collect(Collectors.toList());
    }
  }

  private static void copy(Path root, Path folder) throws Exception {
    for (String name : names(root)) {
      Files.createDirectories(folder.resolve(name).getParent());
      Files.write(folder.resolve(name), Files.readAllBytes(root.resolve(name)));
    }
  }

  /** Prints a line for each class. Listing its methods links it, which verifies it. */
  private static void verify(Path folder) throws Exception {
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()}, null)) {
      for (String file : names(folder)) {
        String name = file.substring(0, file.lastIndexOf('.')).replace('/', '.');
        try {
          int methods = Class.forName(name, false, loader).getDeclaredMethods().length;
          System.out.println(name + " verified with " + methods);
        } catch (LinkageError error) {
          System.out.println(name + " " + error.getClass());
        }
      }
    }
  }
}
