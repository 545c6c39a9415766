#!/bin/sh
set -e
test "$(sh scripts/receipt.sh friend)" = "Thank you for your order, friend."
echo "receipt-in-shell PASSED"
