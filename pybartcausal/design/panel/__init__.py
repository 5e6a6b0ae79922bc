"""Panels: where each row sits among units and waves, and a unit's history."""
