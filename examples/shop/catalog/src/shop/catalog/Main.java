package shop.catalog;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.function.Function;

/** The products, and what customers think of them. */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) throws IOException {
    Catalog catalog = new Catalog();
    Reviews reviews = new Reviews();
    Map<String, Function<Map<String, String>, String>> routes =
        Map.of("/offers", catalog::offers, "/categories", catalog::categories, "/search",
            catalog::search, "/details", catalog::details, "/item", catalog::item, "/rating",
            reviews::rating, "/review", reviews::add);
    HttpServer server = HttpServer.create();
    routes.forEach((path, handler) -> server.createContext(path, it -> Http.answer(it, handler)));
    server.setExecutor(Executors.newFixedThreadPool(4));
    server.bind(
        new InetSocketAddress("127.0.0.1", Integer.parseInt(System.getenv("CATALOG_PORT"))), 0);
    server.start();
  }
}
