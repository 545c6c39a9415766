"""The parcels that are on their way."""

from rates import rate

destinations: dict[str, str] = {}


def book(query: dict[str, str]) -> object:
    destinations[query["order"]] = query["country"]
    return {}


def track(query: dict[str, str]) -> object:
    days = rate(destinations[query["order"]])["days"]
    return {"status": f"Arrives in {days} days"}
