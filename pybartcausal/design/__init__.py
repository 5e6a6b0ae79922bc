"""Formulas and data frames in; checked arrays and a reusable recipe out."""
