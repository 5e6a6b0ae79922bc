"""Simulation studies, benchmarks and recorded R results. Not installed."""
