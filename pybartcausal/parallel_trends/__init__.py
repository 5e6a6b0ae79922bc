"""Comparisons under parallel trends: who adopts when, the errors, and the weights of averages."""
