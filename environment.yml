# R and the R packages that the tests compare against. The package itself needs no R.
name: pybartcausal
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - r-base
  - r-dbarts
  - r-grf
  - r-psych
  - r-reticulate
  - rpy2
