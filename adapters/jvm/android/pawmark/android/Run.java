package pawmark.android;

import java.io.IOException;
import java.util.BitSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One run of a test. Only the uploading thread changes it. */
final class Run {
  private static final String KEY = "pawmark.test=";
  private static final Pattern ID = Pattern.compile("(?:pawmark\\.test=)?([0-9a-f]{32})");
  private static final Pattern ID_IN_ANSWER = Pattern.compile("\"id\":\\s*\"([0-9a-f]{32})\"");
  private static final int UPLOAD_CHARS = 1 << 20;

  private final Collector collector;
  private final String test;
  private final String revision;
  private final boolean isOwn;
  private volatile String id;
  private String lost;

  /** {@code revision} is JSON. */
  Run(Collector collector, String testOrId, String revision) {
    Matcher given = ID.matcher(String.valueOf(testOrId));
    this.collector = collector;
    this.test = testOrId;
    this.revision = revision;
    isOwn = !given.matches();
    id = isOwn ? null : given.group(1);
  }

  String baggage() {
    return id == null ? null : KEY + id;
  }

  void begin(BitSet inherited) throws IOException {
    if (isOwn) {
      String start =
          "{\"test\":" + Collector.quote(test) + ",\"clients\":[" + Sites.client() + "]}";
      Matcher answer = ID_IN_ANSWER.matcher(collector.post("/runs", start));
      if (!answer.find()) {
        throw new IOException("the answer names no run; check the collector's URL");
      }
      id = answer.group(1);
    }
    upload(inherited, false);
  }

  void step(BitSet before, String name, boolean isSetUp) throws IOException {
    upload(before, false);
    post("steps", "{\"name\":" + Collector.quote(name) + ",\"setup\":" + isSetUp + "}");
  }

  /** Without a verdict, a run that was begun elsewhere goes on. */
  void end(BitSet rest, String verdict) throws IOException {
    try {
      upload(rest, true);
    } finally {
      if (verdict != null || isOwn) {
        post("end",
            "{\"verdict\":" + Collector.quote(verdict == null ? "cancelled" : verdict) + "}");
      }
    }
  }

  private void upload(BitSet methods, boolean isLast) throws IOException {
    String earlier = lost;
    // This stays if anything below fails.
    lost = "an upload from the device failed";
    BitSet sites = Sites.withClasses(methods);
    int site = sites.nextSetBit(0);
    do {
      StringBuilder work = new StringBuilder("{\"client\":").append(Sites.client());
      work.append(",\"revision\":").append(revision).append(",\"sites\":[");
      for (String comma = ""; site >= 0 && work.length() < UPLOAD_CHARS; comma = ",") {
        work.append(comma).append(Sites.json(site));
        site = sites.nextSetBit(site + 1);
      }
      work.append("],\"lost\":").append(earlier == null ? null : Collector.quote(earlier));
      post("work", work.append(",\"last\":").append(isLast && site < 0).append('}').toString());
    } while (site >= 0);
    lost = earlier;
  }

  private void post(String route, String json) throws IOException {
    if (id == null) {
      throw new IOException(test + " is not being recorded, since it could not be started");
    }
    collector.post("/runs/" + id + "/" + route, json);
  }
}
