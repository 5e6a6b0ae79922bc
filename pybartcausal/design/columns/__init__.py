"""Columns of a data frame: finding, converting, coding and screening them."""
