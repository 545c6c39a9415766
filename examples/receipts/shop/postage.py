import json

with open("data/postage.json") as file:
    PRICES: dict[str, int] = json.load(file)


def postage(grams: int) -> int:
    return PRICES["small" if grams <= 500 else "large"]
