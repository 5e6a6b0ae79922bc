loadNamespace("gesttools")

# `arguments` are gesttools' own, with formulas as text.
fit <- function(name, arguments, resamples) {
  estimator <- getExportedValue("gesttools", name)
  arguments$outcomemodels <- as.list(arguments$outcomemodels)
  if (resamples == 0) {
    model <- do.call(estimator, arguments)
    return(list(model = model, psi = model$psi, names = names(model$psi)))
  }
  needed <- list(gestfunc = estimator, bn = resamples, Cn = NA, cutoff = NA)
  model <- do.call(gesttools::gestboot, utils::modifyList(needed, arguments))
  psi <- model$original
  list(model = model, psi = psi, names = names(psi), replicates = as.matrix(model$boot.results))
}
