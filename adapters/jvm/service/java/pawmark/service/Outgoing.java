package java.pawmark.service;

import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.concurrent.ConcurrentHashMap;

/** A socket that this process connected, known by its identity. On the others it only answers. */
final class Outgoing extends WeakReference<Object> {
  private static final ConcurrentHashMap<Object, Object> ALL = new ConcurrentHashMap<>();
  private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();

  private final int hash;

  private Outgoing(Object socket, ReferenceQueue<Object> queue) {
    super(socket, queue);
    hash = System.identityHashCode(socket);
  }

  static void add(Object socket) {
    for (Object gone = COLLECTED.poll(); gone != null; gone = COLLECTED.poll()) {
      ALL.remove(gone);
    }
    ALL.put(new Outgoing(socket, COLLECTED), Boolean.TRUE);
  }

  static boolean isEmpty() {
    return ALL.isEmpty();
  }

  static boolean has(Object socket) {
    return socket != null && ALL.containsKey(new Outgoing(socket, null));
  }

  @Override
  public int hashCode() {
    return hash;
  }

  @Override
  public boolean equals(Object other) {
    Object socket = get();
    return other == this
        || socket != null && other instanceof Outgoing && ((Outgoing) other).get() == socket;
  }
}
