package java.pawmark;

/** Gradle's launcher calls this with its arguments. */
public final class Gradle {
  private Gradle() {}

  public static Object launches(Object arguments) {
    return adjust((String[]) arguments);
  }

  private static native String[] adjust(String[] arguments);
}
