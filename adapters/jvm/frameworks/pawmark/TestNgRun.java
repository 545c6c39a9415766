package pawmark;

import java.pawmark.Agent;
import java.pawmark.Agent.Outcome;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.testng.IInvokedMethod;
import org.testng.IInvokedMethodListener;
import org.testng.IMethodInstance;
import org.testng.IMethodInterceptor;
import org.testng.ITestContext;
import org.testng.ITestListener;
import org.testng.ITestNGMethod;
import org.testng.ITestResult;
import org.testng.SkipException;

/** One run of TestNG. All the invocations of a method are one test, which ends with its context. */
final class TestNgRun implements IMethodInterceptor, IInvokedMethodListener, ITestListener {
  /** The group of the set-up that is wider than a class. */
  private static final String SUITE = "of the suite";

  private final Map<ITestContext, TestNgTests> contexts = new IdentityHashMap<>();
  private final Map<ITestResult, String> invocations = new IdentityHashMap<>();
  private final TestNgSetUp setUp = new TestNgSetUp();

  /** By thread: the class whose data provider may still be asked for a further row. */
  private final Map<Thread, String> providers = new IdentityHashMap<>();

  private final boolean isRecording =
      Agent.select(IInvokedMethod.class, new String[0], new int[0]) != null;

  /** Some versions ask twice. */
  @Override
  public synchronized List<IMethodInstance> intercept(
      List<IMethodInstance> methods, ITestContext context) {
    try {
      if (isRecording && !contexts.containsKey(context)) {
        contexts.put(context, new TestNgTests(methods, context, setUp.suffix(context)));
      }
      List<IMethodInstance> kept = new ArrayList<>();
      for (IMethodInstance method : TestNgOrder.plain(methods, context)) {
        if (!isRecording || !contexts.get(context).drops(method.getMethod())) {
          kept.add(method);
        }
      }
      if (isRecording) {
        contexts.get(context).sort(kept);
      }
      return kept;
    } catch (RuntimeException | LinkageError error) {
      Agent.distrust(error);
      return methods;
    }
  }

  @Override
  public synchronized void beforeInvocation(IInvokedMethod invoked, ITestResult result) {
    ITestNGMethod method = invoked.getTestMethod();
    TestNgTests tests = contexts.get(result.getTestContext());
    if (tests != null && isLeftOut(invoked, tests)) {
      throw new SkipException(tests.whyPlaceholderIsSkipped());
    }
    if (isRecording && !invoked.isTestMethod()) {
      String group = isWide(method) ? SUITE : TestNgTests.className(method);
      invocations.put(result, group);
      if (isWide(method) && !providers.containsKey(Thread.currentThread())) {
        Agent.hasWaited();
      }
      setUp.note(method, result.getTestContext());
      open(group, isWide(method) ? null : SUITE);
    } else if (tests != null && tests.name(method) != null) {
      invocations.put(result, tests.name(method));
      start(tests, method);
    }
  }

  private static boolean isLeftOut(IInvokedMethod invoked, TestNgTests tests) {
    ITestNGMethod method = invoked.getTestMethod();
    return invoked.isTestMethod() ? tests.isPlaceholder(method)
                                  : !isWide(method) && tests.servesOnlyPlaceholder(method);
  }

  /**
   * What ran since the last event may belong to this group, or to a provider that has just ended.
   */
  private void open(String group, String parent) {
    String provider = providers.getOrDefault(Thread.currentThread(), group);
    if (provider.equals(group)) {
      Agent.openGroup(group, parent);
      return;
    }
    providers.remove(Thread.currentThread());
    Agent.openGroup(provider, SUITE);
    Agent.openGroup(group, parent);
    Agent.closeGroup(provider, false);
  }

  private static boolean isWide(ITestNGMethod method) {
    return method.isBeforeSuiteConfiguration() || method.isAfterSuiteConfiguration()
        || method.isBeforeTestConfiguration() || method.isAfterTestConfiguration()
        || method.isBeforeGroupsConfiguration() || method.isAfterGroupsConfiguration();
  }

  private void start(TestNgTests tests, ITestNGMethod method) {
    String group = TestNgTests.className(method);
    open(group, SUITE);
    if (TestNgTests.hasParameters(method)) {
      providers.put(Thread.currentThread(), group);
    }
    Agent.startTest(tests.name(method), group);
    Agent.closeGroup(group, false);
    tests.note(method, Outcome.PASSED);
  }

  @Override
  public synchronized void afterInvocation(IInvokedMethod invoked, ITestResult result) {
    String name = invocations.remove(result);
    if (name != null && invoked.isTestMethod()) {
      Agent.finishTest(name, Outcome.PAUSED);
    } else if (name != null) {
      Throwable error = result.getThrowable();
      Agent.closeGroup(name, error != null && !(error instanceof SkipException));
    }
  }

  /** A test whose set-up or data provider failed is never invoked. */
  private synchronized void note(ITestResult result, Outcome outcome) {
    TestNgTests tests = contexts.get(result.getTestContext());
    ITestNGMethod method = result.getMethod();
    if (tests != null && tests.name(method) != null) {
      if (!tests.outcomes.containsKey(tests.name(method))) {
        start(tests, method);
        Agent.finishTest(tests.name(method), Outcome.PAUSED);
      }
      tests.note(method, outcome);
    }
  }

  @Override
  public void onTestFailure(ITestResult result) {
    note(result, Outcome.FAILED);
  }

  @Override
  public void onTestFailedButWithinSuccessPercentage(ITestResult result) {
    note(result, Outcome.FAILED);
  }

  /** It is also skipped when a test that it needs has failed, and when it will be tried again. */
  @Override
  public void onTestSkipped(ITestResult result) {
    note(result, isOwnSkip(result.getThrowable()) ? Outcome.SKIPPED : Outcome.FAILED);
  }

  /** Surefire skips the tests that are left once enough have failed, in any of its JVMs. */
  private static boolean isOwnSkip(Throwable cause) {
    if (!(cause instanceof SkipException)) {
      return false;
    }
    StackTraceElement[] stack = cause.getStackTrace();
    return stack.length > 0 && !stack[0].getClassName().startsWith("org.apache.maven.surefire.");
  }

  @Override
  public synchronized void onFinish(ITestContext context) {
    for (String provider : providers.values()) {
      Agent.openGroup(provider, SUITE);
    }
    for (String provider : providers.values()) {
      Agent.closeGroup(provider, false);
    }
    providers.remove(Thread.currentThread());
    TestNgTests tests = contexts.remove(context);
    for (Outcome outcome : new Outcome[] {Outcome.FAILED, Outcome.SKIPPED, Outcome.PASSED}) {
      for (String name : tests == null ? new ArrayList<String>() : tests.outcomes.keySet()) {
        if (tests.outcomes.get(name) == outcome) {
          Agent.finishTest(name, outcome);
        }
      }
    }
  }

  @Override
  public void onStart(ITestContext context) {}

  @Override
  public void onTestStart(ITestResult result) {}

  @Override
  public void onTestSuccess(ITestResult result) {}
}
