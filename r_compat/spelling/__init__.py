"""What the R-spelled packages share: R's argument names, result lists and model matrices."""
