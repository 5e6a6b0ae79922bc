"""The outcomes of a panel under whole courses of treatment, by g-computation."""
