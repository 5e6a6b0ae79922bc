"""R side by side: adapters that run R packages, and R spellings of the native models."""
