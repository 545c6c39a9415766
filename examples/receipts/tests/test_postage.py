from shop.postage import postage


def test_letter():
    assert postage(20) == 4


def test_parcel():
    assert postage(2000) == 9
