import json
from pathlib import Path

SCHEMA = Path(__file__).parent.parent / "schema" / "order.json"


def missing(order: dict[str, object]) -> list[str]:
    return [field for field in json.loads(SCHEMA.read_text())["required"] if field not in order]


def reference(number: int) -> str:
    return f"ORD-{number:05}"
