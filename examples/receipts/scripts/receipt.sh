#!/bin/sh
# Prints the receipt for a customer.
sed "s/NAME/$1/" data/receipt.txt
