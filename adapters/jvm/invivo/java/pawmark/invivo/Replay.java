package java.pawmark.invivo;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;

/** The main class of {@code pawmark invivo replay}. Its objects do the work of saved lambdas. */
public final class Replay implements InvocationHandler {
  /** The agent sets all of these. This one has every access. */
  private static MethodHandles.Lookup lookup;
  private String owner;
  private String name;
  private String descriptor;
  private Object[] captured;

  private Replay() {}

  public static native void main(String[] arguments);

  @Override
  public Object invoke(Object proxy, Method method, Object[] given) throws Throwable {
    Object[] arguments = given == null ? new Object[0] : given;
    if (method.getDeclaringClass() == Object.class) {
      return method.invoke(
          this, arguments.length == 1 && arguments[0] == proxy ? new Object[] {this} : arguments);
    } else if (!Modifier.isAbstract(method.getModifiers())) {
      return lookup.unreflectSpecial(method, method.getDeclaringClass())
          .bindTo(proxy)
          .invokeWithArguments(arguments);
    }
    Object[] all = Arrays.copyOf(captured, captured.length + arguments.length);
    System.arraycopy(arguments, 0, all, captured.length, arguments.length);
    MethodType type =
        MethodType.genericMethodType(all.length).changeReturnType(method.getReturnType());
    return MethodHandles.explicitCastArguments(target(all.length), type).invokeWithArguments(all);
  }

  private MethodHandle target(int count) throws ReflectiveOperationException {
    Class<?> type = Makers.type(owner.replace('/', '.'));
    MethodType signature =
        MethodType.fromMethodDescriptorString(descriptor, ClassLoader.getSystemClassLoader());
    if (name.equals("<init>")) {
      return lookup.findConstructor(type, signature).asFixedArity();
    }
    boolean isStatic = signature.parameterCount() == count;
    return (isStatic ? lookup.findStatic(type, name, signature)
                     : lookup.findVirtual(type, name, signature))
        .asFixedArity();
  }
}
