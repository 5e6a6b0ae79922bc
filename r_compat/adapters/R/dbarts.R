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

# Everything that `from_dbarts` needs. `model` is a fit, or the path of one that saveRDS wrote.
export <- function(model) {
  if (is.character(model)) model <- readRDS(model)
  if (!inherits(model, "bart")) stop("this is no fit by bart or bart2, but ", class(model)[1])
  sampler <- model[["fit"]]
  if (is.null(sampler) || !sampler$control@keepTrees) {
    stop("the fit kept no trees: fit it with keeptrees = TRUE (keepTrees in bart2)")
  }
  data <- sampler$data
  control <- sampler$control
  prior <- sampler$model
  trees <- sampler$getTrees()
  first <- utils::head(data@x, 50)
  chains <- control@n.chains
  # A fit that combined its chains has interleaved them.
  unmixed <- function(draws) if (!is.null(draws)) by_chain(matrix(draws, chains))
  list(
    x = data@x, y = data@y, offset = data@offset, weights = data@weights,
    names = colnames(data@x), terms = attr(data@x, "term.labels"), binary = control@binary,
    column = trees$var, value = trees$value, count = trees$n,
    counts = c(chains, control@n.samples, control@n.trees, control@n.burn, control@n.thin),
    shape = c(prior@tree.prior@base, prior@tree.prior@power),
    noise = unlist(attributes(prior@resid.prior)[c("df", "quantile")]),
    fixed_k = attr(prior@node.hyperprior, "k"),
    learnt_k = unlist(attributes(prior@node.hyperprior)[c("degreesOfFreedom", "scale")]),
    sigma = unmixed(model[["sigma"]]), k = unmixed(model[["k"]]),
    first = stats::predict(model, first, type = "bart", n.threads = 1L)
  )
}
