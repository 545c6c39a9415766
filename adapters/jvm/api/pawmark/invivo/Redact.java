package pawmark.invivo;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Target;

/** Keeps a field's value out of saved states, and its text out of what failures say. */
@Documented
@Target(ElementType.FIELD)
public @interface Redact {}
