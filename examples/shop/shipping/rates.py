"""What a parcel costs."""

import json
import re
from pathlib import Path

POSTCODES = {"IE": r"[A-Z]\d\d ?[A-Z\d]{4}", "FR": r"\d{5}"}


def rate(country: str) -> dict[str, int]:
    rates: dict[str, dict[str, int]] = json.loads(
        Path(__file__).with_name("rates.json").read_text()
    )
    return rates[country]


def is_postcode(country: str, postcode: str) -> bool:
    return re.fullmatch(POSTCODES[country], postcode.strip().upper()) is not None


def postage(country: str, grams: int) -> int:
    return rate(country)["first"] + rate(country)["each kilo"] * (grams // 1000)


def quote(query: dict[str, str]) -> object:
    if not is_postcode(query["country"], query["postcode"]):
        return {"error": "Check the postcode"}
    return {"postage": postage(query["country"], int(query["grams"]))}
