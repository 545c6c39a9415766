#!/bin/sh
set -e
test "$(build/vat DE)" = 19
echo "vat-in-c PASSED"
