package pawmark.invivo;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Target;

/**
 * Under {@code pawmark invivo}, tests now and then run on a copy of the state in which this method
 * is called. A test takes the receiver, if there is one, and then as many arguments as it needs.
 */
@Documented
@Target(ElementType.METHOD)
public @interface InVivo {
  /** The name of the tests' class, with its package. */
  String test();

  /** The names of the tests. */
  String[] method();

  /**
   * The name of a {@code Predicate<Object[]>} that sees the real values, and may decline a call.
   */
  String policy() default "";
}
