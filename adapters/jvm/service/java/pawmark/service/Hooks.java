package java.pawmark.service;

import java.io.File;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Hooked methods of the JDK and of libraries call these, before they check their arguments. */
public final class Hooks {
  /** Stands for any lasting method of a library, which has no site. */
  static final int LIBRARY = -1;

  private static final int CALL = 0;

  private Hooks() {}

  /** Takes a string or a {@link Path}. */
  public static void reads(Object path) {
    opens(path, false);
  }

  public static void writes(Object path) {
    opens(path, true);
  }

  public static void unzips(Object file) {
    reads(file == null ? null : ((File) file).getPath());
  }

  public static void opensAtRandom(Object file, Object mode) {
    String path = file == null ? null : ((File) file).getPath();
    reads(path);
    if (!"r".equals(mode)) {
      writes(path);
    }
  }

  public static void opensChannel(Object path, Object options) {
    boolean isRead = false;
    boolean isWritten = false;
    if (options != null) {
      for (Object option : (Set<?>) options) {
        isRead |= option == StandardOpenOption.READ;
        isWritten |= option == StandardOpenOption.WRITE || option == StandardOpenOption.APPEND;
      }
    }
    if (isRead || !isWritten) {
      reads(path);
    }
    if (isWritten) {
      writes(path);
    }
  }

  public static void copies(Object source, Object target) {
    reads(source);
    writes(target);
  }

  private static void opens(Object path, boolean isWritten) {
    if (path != null && isData(path.toString())) {
      hit(Native.file(path.toString(), isWritten));
    }
  }

  public static void inflates(Object archive, Object entry) {
    String name = entry == null ? null : ((ZipEntry) entry).getName();
    if (name != null && isData(name)) {
      hit(Native.resource(((ZipFile) archive).getName(), name));
    }
  }

  /** OpenTelemetry's agent hides its classes behind another ending. */
  private static boolean isData(String name) {
    return !(name.endsWith(".class") || name.endsWith(".classdata") || name.endsWith(".jar")
        || name.endsWith(".war"));
  }

  private static void hit(int site) {
    if (site != Native.NO_SITE) {
      Probes.hit(site);
    }
  }

  public static void calls() {
    if (!Native.isExporting()) {
      Probes.hit(CALL);
    }
  }

  public static void connects(Object socket) {
    if (!Native.isExporting()) {
      Outgoing.add(socket);
      Probes.hit(CALL);
    }
  }

  public static void sends(Object stream) {
    sendsOn(stream, "parent");
  }

  /** The stream is of the kind that sockets had before JDK 13. */
  public static void sendsTheOldWay(Object stream) {
    sendsOn(stream, "socket");
  }

  private static void sendsOn(Object stream, String field) {
    if (!Outgoing.isEmpty() && Outgoing.has(Native.socket(stream, field))) {
      Probes.hit(CALL);
    }
  }

  public static void keeps() {
    Flow.current().enter(LIBRARY, true);
  }

  public static void hasKept() {
    Flow.current().exit(LIBRARY);
  }

  public static void hasAttached(Object hooked) {
    Baggage.follow((Class<?>) hooked, true);
  }

  public static void hasClosed(Object hooked) {
    Baggage.follow((Class<?>) hooked, false);
  }
}
