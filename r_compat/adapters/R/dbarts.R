loadNamespace("dbarts") # here, so that no timing includes it

fit <- function(x, names, y, settings, k_df, k_scale) {
  colnames(x) <- names
  if (!is.null(k_df)) settings$k <- call("chi", k_df, k_scale)
  if (!is.null(settings$proposal.probs)) settings$proposal.probs <- unlist(settings$proposal.probs)
  fixed <- list(n.threads = 1L, keepTrees = TRUE, keepTrainingFits = FALSE, verbose = FALSE)
  model <- do.call(dbarts::bart2, c(list(quote(x), quote(y)), settings, fixed))
  list(
    model = model, sigma = by_chain(model[["sigma"]]), k = by_chain(model[["k"]]),
    splits = colSums(matrix(model$varcount, ncol = ncol(x)))
  )
}

# Left to combine chains, dbarts would interleave these draws but stack the predictions.
by_chain <- function(draws) if (!is.null(draws)) as.vector(t(draws))

predict <- function(model, x) {
  colnames(x) <- colnames(model$fit$data@x)
  list(latent = stats::predict(model, x, type = "bart", n.threads = 1L))
}
