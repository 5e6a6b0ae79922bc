"""The estimators: each says which terms and priors the one sampler runs."""
