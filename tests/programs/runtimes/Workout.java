/** Calls OpenCL through JNI while the JVM takes faults of its own: {@code Workout LIBRARY correct|stale-map}. */
public final class Workout {
  private static native void workCorrectly();

  private static native int loadFromStaleMap();

  /** Once this is compiled, HotSpot finds the null by letting the load fault. */
  private static int lengthOf(int[] values) {
    try {
      return values.length;
    } catch (NullPointerException expected) {
      return -1;
    }
  }

  private static void recurse() {
    recurse();
  }

  private static void takeOwnFaults() {
    int[] one = new int[1];
    int sum = 0;
    for (int i = 1; i <= 1_000_000; i++) sum += lengthOf(i % 500_000 == 0 ? null : one);
    if (sum != 999_996) throw new AssertionError(sum);
    try {
      recurse();
    } catch (StackOverflowError expected) {
      System.gc();
    }
  }

  public static void main(String[] arguments) {
    System.load(arguments[0]);
    workCorrectly();
    takeOwnFaults();
    if (arguments[1].equals("stale-map")) loadFromStaleMap();
    takeOwnFaults();
    workCorrectly();
  }
}
