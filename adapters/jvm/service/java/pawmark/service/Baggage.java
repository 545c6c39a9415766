package java.pawmark.service;

import java.lang.reflect.Method;

/** Reads the test's id through one copy of OpenTelemetry's API, whether plain or shaded. */
final class Baggage {
  private static final String KEY = "pawmark.test";
  private static final String STORAGE = "context.ThreadLocalContextStorage";

  /** By a hooked class. Null where its loader has contexts but no baggage. */
  private static final ClassValue<Baggage> BESIDE = new ClassValue<Baggage>() {
    @Override
    protected Baggage computeValue(Class<?> hooked) {
      String root = hooked.getName().substring(0, hooked.getName().lastIndexOf(STORAGE));
      try {
        String name = root.concat("api.baggage.Baggage");
        return new Baggage(Class.forName(name, false, hooked.getClassLoader()));
      } catch (ReflectiveOperationException | LinkageError error) {
        return null;
      }
    }
  };

  private static volatile boolean isAnnounced;

  private final Method current;
  private final Method entry;

  private Baggage(Class<?> api) throws NoSuchMethodException {
    current = api.getMethod("current");
    entry = api.getMethod("getEntryValue", String.class);
  }

  /** The thread's context has changed. {@code isNew} unless an earlier one has come back. */
  static void follow(Class<?> hooked, boolean isNew) {
    Flow flow = Flow.current();
    Test test;
    try {
      Baggage api = BESIDE.get(hooked);
      if (api == null) {
        return;
      }
      test = Test.withId((String) api.entry.invoke(api.current.invoke(null), KEY));
    } catch (ReflectiveOperationException | RuntimeException | LinkageError
        | VirtualMachineError error) {
      // Work without an id counts for every test.
      test = Test.NONE;
    }
    flow.workFor(test);
    boolean isNews = flow.hits.isClean() || !isAnnounced;
    if (isNew && isNews && (test != Test.NONE || !Native.isExporting())) {
      flow.hits.touch();
      if (!isAnnounced) {
        Native.followsBaggage();
        isAnnounced = true;
      }
    }
  }
}
