"""Speed beside dbarts, bartz, stochtree and R's bcf, in one run: `python -m validation.speed`."""
