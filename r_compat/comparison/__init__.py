"""One of our fits beside the same model in R."""
