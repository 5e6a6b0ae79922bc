"""The coverage and error of average effects."""
