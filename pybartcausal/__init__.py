"""Bayesian tree models for causal inference."""
