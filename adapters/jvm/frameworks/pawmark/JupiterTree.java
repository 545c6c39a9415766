package pawmark;

import java.lang.annotation.Annotation;
import java.lang.reflect.Field;
import java.pawmark.Agent;
import java.pawmark.Agent.Outcome;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.engine.ConfigurationParameters;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.UniqueId;
import org.junit.platform.engine.support.descriptor.ClassSource;

/** The classes and tests that Jupiter found. All that a method makes as it runs is one test. */
final class JupiterTree {
  private static final String API = "org.junit.jupiter.api.";
  private static final String[] ORDERING = {"TestMethodOrder", "TestClassOrder", "TestInstance"};
  private static final String TEMPLATE = ".*class-template:[^/]*";
  private static final int ORDERED_CLASSES = 1;

  /** A retry of a class template holds only what failed, and must stay the test that was due. */
  private static final Map<UniqueId, String> FIRST_NAMES = new ConcurrentHashMap<>();

  private final Map<UniqueId, Node> nodes = new HashMap<>();
  private final List<Node> tests = new ArrayList<>();
  private final boolean isAllOrdered;
  private final boolean areClassesOrdered;
  private final Node root;
  private int sets = ORDERED_CLASSES;

  static final class Node implements Comparable<Node> {
    final List<Node> due = new ArrayList<>();
    final List<Node> skipped = new ArrayList<>();
    TestDescriptor descriptor;
    Node parent;

    /** Null for the engine. */
    String name;

    String className;
    boolean isTest;

    /** As the agent gives it. A container has that of its best test, or else of its worst. */
    int fate = Agent.SKIPPED;

    boolean hasStarted;
    int set;
    Outcome outcome = Outcome.PASSED;

    @Override
    public int compareTo(Node other) {
      return Integer.compare(fate, other.fate);
    }
  }

  JupiterTree(TestDescriptor engine, ConfigurationParameters configuration)
      throws ReflectiveOperationException {
    String lifecycle = configuration.get("junit.jupiter.testinstance.lifecycle.default").orElse("");
    isAllOrdered = configuration.get("junit.jupiter.testmethod.order.default").isPresent()
        || lifecycle.trim().equalsIgnoreCase("per_class");
    areClassesOrdered = configuration.get("junit.jupiter.testclass.order.default").isPresent();
    StringBuilder suites = new StringBuilder();
    for (UniqueId.Segment segment : engine.getUniqueId().getSegments()) {
      suites.append(segment.getType().equals("suite") ? " in " + segment.getValue() : "");
    }
    root = add(engine, null, suites.toString());
  }

  private Node add(TestDescriptor descriptor, Node parent, String suites)
      throws ReflectiveOperationException {
    Node node = new Node();
    nodes.put(descriptor.getUniqueId(), node);
    node.descriptor = descriptor;
    if (parent != null) {
      List<UniqueId.Segment> segments = descriptor.getUniqueId().getSegments();
      String own = segments.get(segments.size() - 1).getValue();
      Object source = descriptor.getSource().orElse(null);
      if (source instanceof ClassSource) {
        node.className = parent.name == null ? own : parent.className + "$" + own;
      }
      node.parent = parent;
      node.isTest = descriptor.getChildren().isEmpty();
      node.name =
          node.className == null ? parent.className + "#" + own.replace("()", "") : node.className;
      if (node.isTest && node.className != null) {
        SortedSet<String> hidden = new TreeSet<>();
        addTests(descriptor, hidden);
        String name = Wholes.name(node.name, hidden.size(), hidden, suites);
        FIRST_NAMES.putIfAbsent(descriptor.getUniqueId(), name);
        node.name = FIRST_NAMES.get(descriptor.getUniqueId());
      } else if (node.isTest) {
        node.name += suites;
      }
      node.set = parent.set == 0 ? set(source) : parent.set;
    }
    if (node.isTest) {
      tests.add(node);
    }
    for (TestDescriptor child : descriptor.getChildren()) {
      node.due.add(add(child, node, suites));
    }
    return node;
  }

  /** A class template, such as a parameterised class, hides its children until it runs. */
  private static void addTests(TestDescriptor descriptor, SortedSet<String> ids)
      throws ReflectiveOperationException {
    Iterable<?> children = descriptor.getChildren();
    if (!(descriptor.getSource().orElse(null) instanceof ClassSource)) {
      ids.add(descriptor.getUniqueId().toString());
    } else if (descriptor.getUniqueId().toString().matches(TEMPLATE)) {
      Field hidden = descriptor.getClass().getDeclaredField("childrenPrototypes");
      hidden.setAccessible(true);
      children = (Iterable<?>) hidden.get(descriptor);
    }
    for (Object child : children) {
      addTests((TestDescriptor) child, ids);
    }
  }

  /** Tests that have an order, or share an instance, may need each other. */
  private int set(Object source) throws ReflectiveOperationException {
    if (!(source instanceof ClassSource)) {
      return 0;
    }
    Class<?> type = ((ClassSource) source).getJavaClass();
    if (areClassesOrdered && annotation(type, "Order") != null) {
      return ORDERED_CLASSES;
    }
    for (String name : ORDERING) {
      String value = annotation(type, name);
      if (value != null && !value.equals("PER_METHOD")) {
        return ++sets;
      }
    }
    return isAllOrdered ? ++sets : 0;
  }

  /** Its value, or null. An older JUnit may have no such annotation. */
  private static String annotation(Class<?> type, String name) throws ReflectiveOperationException {
    try {
      Class<?> kind = Class.forName(API + name, false, type.getClassLoader());
      Object found =
          AnnotationSupport.findAnnotation(type, kind.asSubclass(Annotation.class)).orElse(null);
      return found == null ? null : kind.getMethod("value").invoke(found).toString();
    } catch (ClassNotFoundException ignored) {
      return null;
    }
  }

  /** Returns whether the tests are being recorded. */
  boolean select() {
    String[] names = new String[tests.size()];
    int[] together = new int[names.length];
    for (int position = 0; position < names.length; position++) {
      names[position] = tests.get(position).name;
      together[position] = tests.get(position).set;
    }
    int[] fates = Agent.select(root.descriptor.getClass(), names, together);
    if (fates == null) {
      return false;
    }
    for (int position = 0; position < fates.length; position++) {
      int fate = fates[position];
      for (Node node = tests.get(position); node != null; node = node.parent) {
        boolean isAlike = fate < 0 == node.fate < 0;
        node.fate = isAlike ? Math.min(fate, node.fate) : Math.max(fate, node.fate);
      }
    }
    prune(root);
    return true;
  }

  private static void prune(Node node) {
    for (Node child : new ArrayList<>(node.due)) {
      if (child.fate < 0) {
        node.due.remove(child);
        node.skipped.add(child);
        node.descriptor.removeChild(child.descriptor);
        // Listeners may ask a descriptor for its ancestors.
        child.descriptor.setParent(node.descriptor);
      } else {
        prune(child);
      }
    }
    if (node.fate > 0) {
      Collections.sort(node.due);
      for (Node child : node.due) {
        node.descriptor.removeChild(child.descriptor);
        node.descriptor.addChild(child.descriptor);
      }
    }
  }

  /** The node of a descriptor, or of the test that made it. */
  Node find(TestDescriptor descriptor) {
    Node node = nodes.get(descriptor.getUniqueId());
    return node == null ? find(descriptor.getParent().orElse(root.descriptor)) : node;
  }
}
