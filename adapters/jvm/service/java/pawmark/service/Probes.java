package java.pawmark.service;

import java.net.URL;
import java.security.CodeSource;
import java.security.ProtectionDomain;

/** What the probes in a service's classes call. */
public final class Probes {
  private Probes() {}

  public static void hit(int site) {
    Flow.current().hits.add(site);
  }

  /** A keeper's own site belongs to the set around it. */
  public static void enter(int site) {
    Flow flow = Flow.current();
    flow.hits.add(site);
    flow.enter(site, false);
  }

  /** Later tests gain from this method without calling it, so its own site lasts too. */
  public static void enterLasting(int site) {
    Flow flow = Flow.current();
    flow.enter(site, true);
    flow.hits.add(site);
  }

  public static void exit(int site) {
    Flow.current().exit(site);
  }

  /** The agent calls this to learn whether a class is the service's own. */
  static String location(ProtectionDomain domain) {
    CodeSource source = domain.getCodeSource();
    URL url = source == null ? null : source.getLocation();
    return url == null || "jrt".equals(url.getProtocol()) ? null : url.getFile();
  }
}
