package java.pawmark.service;

import java.net.Socket;

/** The way to the native agent. */
final class Native {
  /** In place of a site, for a path that does not count. */
  static final int NO_SITE = -1;

  private Native() {}

  /** Microseconds since the epoch, which JDK 8 cannot tell. */
  static native long now();

  static native int file(String path, boolean isWritten);

  static native int resource(String archive, String name);

  /** Reads a private field, which reflection may not. Null if there is none. */
  static native Socket socket(Object stream, String field);

  /** Whether this thread is sending OpenTelemetry's own data. */
  static native boolean isExporting();

  static native void followsBaggage();

  static native void lose(String why);

  static native void report(String test, int keeper, boolean isLasting, long from, int[] sites);

  /** Never blocks. Returns whether the relay has taken all that was reported. */
  static native boolean send();
}
