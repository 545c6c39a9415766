import orders


def test_an_order_needs_items():
    assert orders.missing({"id": 1}) == ["items"]


def test_a_reference_is_padded():
    assert orders.reference(7) == "ORD-00007"
