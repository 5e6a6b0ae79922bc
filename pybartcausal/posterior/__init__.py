"""Draws of many items, and their averages, intervals, diagnostics and summaries."""
