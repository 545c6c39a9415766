package pawmark;

import java.lang.annotation.Annotation;
import java.pawmark.Agent;
import java.pawmark.Agent.Outcome;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import org.junit.runner.Description;
import org.junit.runner.Runner;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.manipulation.Filterable;
import org.junit.runner.manipulation.NoTestsRemainException;
import org.junit.runner.manipulation.Sorter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;
import org.junit.runner.notification.RunNotifier;

/** One run of a JUnit 4 class or suite. */
final class JUnitRun extends RunListener {
  /** These run each test that they describe, on an instance of its own, and obey a filter. */
  private static final List<String> DIVISIBLE =
      Arrays.asList("org.junit.runners.BlockJUnit4ClassRunner", "org.junit.runners.JUnit4",
          "org.junit.internal.runners.JUnit38ClassRunner",
          "org.springframework.test.context.junit4.SpringJUnit4ClassRunner",
          "org.springframework.test.context.junit4.SpringRunner");

  private static final List<String> SUITES =
      Arrays.asList("org.junit.experimental.categories.Categories",
          "org.junit.experimental.runners.Enclosed", "org.junit.runners.Suite");

  final RunNotifier notifier;
  final Description description;
  final String name;
  final boolean isSuite;
  JUnitRun parent;

  private final Runner runner;
  private final Set<Description> descendants = new HashSet<>();
  private final List<Description> leaves = new ArrayList<>();

  /** The tests that have yet to finish. Empty if the class is one test. */
  private final Map<Description, String> due = new LinkedHashMap<>();

  private final Map<Description, Outcome> outcomes = new HashMap<>();
  private String wholeTest;
  private Outcome outcome = Outcome.PASSED;

  JUnitRun(Runner runner, RunNotifier notifier) {
    this.runner = runner;
    this.notifier = notifier;
    description = runner.getDescription();
    name = description.getDisplayName();
    isSuite = SUITES.contains(runner.getClass().getName());
    gather(description);
  }

  private void gather(Description from) {
    descendants.add(from);
    for (Description child : from.getChildren()) {
      gather(child);
    }
    if (from.getChildren().isEmpty() && from != description) {
      leaves.add(from);
    }
  }

  boolean holds(Description other) {
    return descendants.contains(other);
  }

  /** Runners put the classes that they were given in a suite that has no class. */
  boolean isNameless() {
    return leaves.isEmpty() || name.equals("null") || name.equals("classes");
  }

  private String suites() {
    return parent == null ? "" : parent.suites() + " in " + parent.name;
  }

  /** Returns whether its tests are being recorded. */
  boolean select() {
    SortedSet<String> names = new TreeSet<>();
    for (Description leaf : leaves) {
      names.add(leaf.getDisplayName());
      due.put(leaf, name + "#" + leaf.getMethodName() + suites());
    }
    if (!DIVISIBLE.contains(runner.getClass().getName()) || names.size() < leaves.size()) {
      wholeTest = Wholes.name(name, leaves.size(), names, suites());
      due.clear();
    }
    String[] tests =
        wholeTest == null ? due.values().toArray(new String[0]) : new String[] {wholeTest};
    int[] sets = new int[tests.length];
    for (Annotation annotation : description.getAnnotations()) {
      if (annotation.annotationType().getName().matches("org.junit.*(FixMethodOrder|OrderWith)")) {
        Arrays.fill(sets, 1);
      }
    }
    int[] fates = Agent.select(runner.getClass(), tests, sets);
    if (fates != null) {
      drop(fates);
      sort(fates);
    }
    return fates != null;
  }

  private void sort(int[] fates) {
    Map<Description, Integer> ranks = new HashMap<>();
    for (int position = 0; position < fates.length; position++) {
      if (fates[position] > 0) {
        ranks.put(leaves.get(position), fates[position]);
      }
    }
    if (ranks.size() > 1) {
      new Sorter(Comparator.comparing(test -> ranks.getOrDefault(test, 0))).apply(runner);
    }
  }

  private void drop(int[] fates) {
    List<Description> skipped = new ArrayList<>();
    for (int position = 0; position < leaves.size(); position++) {
      if (fates[wholeTest == null ? position : 0] < 0) {
        skipped.add(leaves.get(position));
      }
    }
    due.keySet().removeAll(skipped);
    wholeTest = skipped.isEmpty() ? wholeTest : null;
    if (!due.isEmpty() && !skipped.isEmpty()) {
      filter(skipped);
    }
    for (Description leaf : skipped) {
      notifier.fireTestIgnored(leaf);
    }
  }

  private void filter(List<Description> skipped) {
    Filter filter = new Filter() {
      @Override
      public boolean shouldRun(Description test) {
        return !skipped.contains(test);
      }

      @Override
      public String describe() {
        return "the tests that a change can affect";
      }
    };
    try {
      ((Filterable) runner).filter(filter);
    } catch (NoTestsRemainException error) {
      throw new IllegalStateException("a runner lost the tests that are due", error);
    }
  }

  boolean isWhollySkipped() {
    return !isSuite && due.isEmpty() && wholeTest == null;
  }

  void open() {
    Agent.openGroup(name, parent == null ? null : parent.name);
    if (wholeTest != null) {
      Agent.startTest(wholeTest, name);
    }
    notifier.addListener(this);
  }

  /** Tests that never started end as their class does. */
  synchronized void close() {
    notifier.removeListener(this);
    for (Map.Entry<Description, String> test : due.entrySet()) {
      if (outcomes.containsKey(test.getKey())) {
        Agent.finishTest(test.getValue(), Outcome.PAUSED);
      } else if (outcome != Outcome.PASSED) {
        Agent.startTest(test.getValue(), name);
        Agent.finishTest(test.getValue(), outcome);
      }
    }
    if (wholeTest != null) {
      boolean wasStopped = outcome == Outcome.PASSED && isStopping();
      Agent.finishTest(wholeTest, wasStopped ? Outcome.PAUSED : outcome);
    }
    Agent.closeGroup(name, outcome == Outcome.FAILED);
  }

  /** Build tools can be told to stop at the first failure, and JUnit has no other way to ask. */
  private boolean isStopping() {
    return outcomes.size() < new HashSet<>(leaves).size();
  }

  @Override
  public synchronized void testStarted(Description test) {
    if (holds(test)) {
      outcomes.put(test, Outcome.PASSED);
    }
    if (due.containsKey(test)) {
      Agent.startTest(due.get(test), name);
    }
  }

  @Override
  public synchronized void testFinished(Description test) {
    if (due.containsKey(test) && outcomes.containsKey(test)) {
      Agent.finishTest(due.remove(test), outcomes.get(test));
    }
  }

  @Override
  public synchronized void testIgnored(Description test) {
    testStarted(test);
    note(test, Outcome.SKIPPED);
    testFinished(test);
  }

  @Override
  public void testFailure(Failure failure) {
    note(failure.getDescription(), Outcome.FAILED);
  }

  @Override
  public void testAssumptionFailure(Failure failure) {
    note(failure.getDescription(), Outcome.SKIPPED);
  }

  /** A runner may blame a test that it never described, or one that has finished. */
  private synchronized void note(Description test, Outcome news) {
    if (due.containsKey(test) && outcomes.containsKey(test)) {
      outcomes.put(test, outcomes.get(test) == Outcome.FAILED ? Outcome.FAILED : news);
    } else if (test.equals(description) || (!isSuite && news == Outcome.FAILED && isOwn(test))) {
      outcome = outcome == Outcome.FAILED ? outcome : news;
    }
  }

  /**
   * Classes that run in parallel share a notifier. A class that is one test may report anything.
   */
  private boolean isOwn(Description test) {
    return wholeTest != null || holds(test) || name.equals(test.getClassName());
  }
}
