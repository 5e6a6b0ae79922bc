"""The Bayesian causal forest."""
