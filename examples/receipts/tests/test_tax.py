from shop.tax import gross


def test_french_vat():
    assert gross(1000, "FR") == 1200
