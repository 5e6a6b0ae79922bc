"""Our models against the R packages: `python -m validation.r_report`."""
