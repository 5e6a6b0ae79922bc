"""Shapley values and partial dependence."""
