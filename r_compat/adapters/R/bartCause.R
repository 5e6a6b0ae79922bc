loadNamespace("bartCause")

# `data` has the columns y, z and v1, v2, ...; perhaps also w.
fit <- function(data, propensity, as_input, settings, k_df, k_scale) {
  if (!is.null(k_df)) settings$k <- call("chi", k_df, k_scale)
  if (!is.null(settings$proposal.probs)) settings$proposal.probs <- unlist(settings$proposal.probs)
  if (!is.null(data[["w"]])) settings$weights <- quote(w)
  inputs <- lapply(grep("^v", names(data), value = TRUE), as.name)
  fixed <- list(
    response = quote(y), treatment = quote(z),
    confounders = Reduce(function(sum, input) call("+", sum, input), inputs),
    data = quote(data), method.trt = if (as_input) quote(propensity) else "none",
    keepCall = TRUE, keepTrees = TRUE, n.threads = 1L, verbose = FALSE
  )
  # bartc pastes its arguments into formulas, whose functions it looks up from here.
  here <- list2env(list(data = data, propensity = propensity), parent = asNamespace("bartCause"))
  model <- eval(as.call(c(quote(bartc), fixed, settings)), here)
  draws <- function(type) bartCause::extract(model, type, sample = "all")
  sigma <- model$fit.rsp[["sigma"]]
  list(
    model = model, control = draws("mu.0"), treated = draws("mu.1"),
    sigma = if (!is.null(sigma)) as.vector(t(sigma))
  )
}

# bartCause itself refuses new rows once it was given a propensity.
predict <- function(model, data, propensity) {
  regression <- model$fit.rsp
  lapply(c(control = 0, treated = 1), function(arm) {
    x <- cbind(as.matrix(data), ps = propensity, z = arm)
    stats::predict(regression, x[, colnames(regression$fit$data@x), drop = FALSE], n.threads = 1L)
  })
}
