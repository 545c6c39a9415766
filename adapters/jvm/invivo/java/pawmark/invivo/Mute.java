package java.pawmark.invivo;

import java.lang.reflect.Array;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;

/** A logger that does nothing. A real one leads to every other logger, and to their files. */
final class Mute implements InvocationHandler {
  static Object of(Class<?> type) {
    return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, new Mute());
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) {
    Class<?> result = method.getReturnType();
    if (method.getName().equals("equals")) {
      return proxy == arguments[0];
    } else if (result.isPrimitive()) {
      return result == void.class ? null : Array.get(Array.newInstance(result, 1), 0);
    }
    return result.isInterface() ? of(result) : result == String.class ? "" : null;
  }
}
