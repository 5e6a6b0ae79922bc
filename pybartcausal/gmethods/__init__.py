"""The algorithms behind `gest` and `ltmle`. Arrays here have units on their last axis."""
