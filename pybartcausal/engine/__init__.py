"""Compiled array code: binned columns, trees, moves, one forest sweep and prediction."""
