import csv

with open("data/vat.csv", newline="") as file:
    RATES = {row["country"]: int(row["percent"]) for row in csv.DictReader(file)}


def gross(cents: int, country: str) -> int:
    return cents * (100 + RATES[country]) // 100
