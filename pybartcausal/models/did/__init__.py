"""Difference in differences with staggered adoption, by forests."""
