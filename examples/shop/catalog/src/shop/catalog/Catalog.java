package shop.catalog;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

final class Catalog {
  private final List<Product> products;

  Catalog() throws IOException {
    try (InputStream table = Catalog.class.getResourceAsStream("/products.csv")) {
      String text = new String(table.readAllBytes(), StandardCharsets.UTF_8);
      products = text.lines().skip(1).map(Product::parse).toList();
    }
  }

  String offers(Map<String, String> query) {
    return Http.list(products.stream().filter(it -> it.percentOff() > 0).map(Product::toJson));
  }

  String categories(Map<String, String> query) {
    return Http.list(products.stream().map(Product::category).distinct().map(Http::quote));
  }

  String search(Map<String, String> query) {
    Stream<Product> found = query.containsKey("category") ? inCategory(query.get("category"))
                                                          : named(query.getOrDefault("text", ""));
    return Http.list(
        (query.containsKey("sort") ? cheapestFirst(found) : found).map(Product::toJson));
  }

  private Stream<Product> named(String text) {
    String wanted = text.toLowerCase(Locale.ROOT);
    return products.stream().filter(it -> it.name().toLowerCase(Locale.ROOT).contains(wanted));
  }

  private Stream<Product> inCategory(String category) {
    return products.stream().filter(it -> it.category().equals(category));
  }

  private static Stream<Product> cheapestFirst(Stream<Product> found) {
    return found.sorted(Comparator.comparingInt(Product::price));
  }

  String details(Map<String, String> query) {
    Product product = find(query);
    return "{\"product\":" + product.toJson() + ",\"inStock\":" + (product.stock() > 0) + "}";
  }

  /** For the orders: the price, the weight and the name, separated by commas. */
  String item(Map<String, String> query) {
    Product product = find(query);
    return product.price() + "," + product.grams() + "," + product.name();
  }

  private Product find(Map<String, String> query) {
    return products.get(Integer.parseInt(query.get("id")) - 1);
  }
}
