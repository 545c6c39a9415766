package java.pawmark;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;

/** Names of one kind that code has asked for. Later tests inherit them, so each is told once. */
final class Reads {
  static final Reads SOUGHT = new Reads("sought");
  static final Reads INFLATED = new Reads("inflated");
  static final Reads LISTED = new Reads("read");
  static final Reads PROPERTIES = new Reads("property");
  static final Reads VARIABLES = new Reads("variable");

  static final String CLASS_PATH = "java.class.path";

  private final String verb;
  private final ConcurrentHashMap<String, String> known = new ConcurrentHashMap<>();
  private final List<String> news = new ArrayList<>();

  private Reads(String verb) {
    this.verb = verb;
  }

  boolean has(String name) {
    return known.containsKey(name);
  }

  void add(String name) {
    if (name != null && !has(name) && known.put(name, name) == null) {
      addAgain(name);
    }
  }

  synchronized void addAgain(String name) {
    news.add(name);
  }

  /** A runner reads the class path in order to load from it, which tests do not depend on. */
  static void endStartUp() {
    synchronized (PROPERTIES) {
      PROPERTIES.known.remove(CLASS_PATH);
      PROPERTIES.news.remove(CLASS_PATH);
    }
  }

  static void report() {
    for (Reads reads : new Reads[] {SOUGHT, INFLATED, LISTED, PROPERTIES, VARIABLES}) {
      String[] names = reads.take();
      if (names.length > 0) {
        Agent.say(reads.verb, names);
      }
    }
  }

  private synchronized String[] take() {
    String[] names = news.toArray(new String[news.size()]);
    news.clear();
    return names;
  }
}
