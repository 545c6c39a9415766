package shop.catalog;

record Product(
    int id, String name, String category, int cents, int grams, int stock, int percentOff) {
  static Product parse(String line) {
    String[] cells = line.split(",");
    return new Product(Integer.parseInt(cells[0]), cells[1], cells[2], Integer.parseInt(cells[3]),
        Integer.parseInt(cells[4]), Integer.parseInt(cells[5]), Integer.parseInt(cells[6]));
  }

  int price() {
    return cents * (100 - percentOff) / 100;
  }

  String toJson() {
    return "{\"id\":" + id + ",\"name\":" + Http.quote(name) + ",\"price\":" + price() + "}";
  }
}
