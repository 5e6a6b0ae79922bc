"""Fitted models: posteriors, estimands, summaries and diagnostics."""
