"""The longitudinal Bayesian causal forest."""
