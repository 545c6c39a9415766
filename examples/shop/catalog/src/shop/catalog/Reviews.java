package shop.catalog;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

final class Reviews {
  private record Review(String product, int stars) {}

  private final List<Review> reviews =
      new CopyOnWriteArrayList<>(List.of(new Review("1", 5), new Review("1", 4)));

  String rating(Map<String, String> query) {
    String product = query.get("id");
    return String.valueOf(reviews.stream()
                              .filter(review -> review.product().equals(product))
                              .mapToInt(Review::stars)
                              .average()
                              .orElse(0));
  }

  String add(Map<String, String> query) {
    reviews.add(new Review(query.get("id"), Integer.parseInt(query.get("stars"))));
    return rating(query);
  }
}
