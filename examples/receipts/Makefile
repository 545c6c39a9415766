# `pawmark test` names the tests that have no runner. Pytest needs no help.
test: build/vat
	pawmark test vat-in-c -- sh tests/vat.sh
	pawmark test receipt-in-shell -- sh tests/receipt.sh
	pytest -v --no-header

build/vat: native/vat.c
	mkdir -p build
	$(CC) -o $@ $<

.PHONY: test
