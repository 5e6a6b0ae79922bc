# Java reads these once, when the package starts it.
java <- getOption("java.parameters", "-Xmx4g")
options(java.parameters = union(java, "--add-modules=jdk.incubator.vector"))
suppressMessages(loadNamespace("bartMachine"))

# One model per chain, as bartMachine would pool chains without telling them apart.
fit <- function(x, y, binary, chains, kept, settings) {
  if (binary) y <- factor(y, c(1, 0)) # probabilities are those of the first level
  bartMachine::set_bart_machine_num_cores(1, verbose = FALSE)
  fixed <- list(use_missing_data = TRUE, run_in_sample = FALSE, verbose = FALSE)
  models <- lapply(sample.int(.Machine$integer.max, chains), function(seed) {
    do.call(bartMachine::bartMachine, c(list(quote(x), quote(y), seed = seed), settings, fixed))
  })
  sigma <- function(model) sqrt(bartMachine::get_sigsqs(model, verbose = FALSE)[kept])
  counts <- function(model) colSums(bartMachine::get_var_counts_over_chain(model))
  splits <- Reduce(`+`, lapply(models, counts))
  list(
    model = models, sigma = if (!binary) unlist(lapply(models, sigma)), splits = splits,
    source = as.integer(sub("^v([0-9]+).*", "\\1", names(splits))) # "v3_level" is input 3
  )
}

predict <- function(model, x, kept) {
  draws <- lapply(model, function(chain) {
    every <- bartMachine::bart_machine_get_posterior(chain, x, verbose = FALSE)
    t(every$y_hat_posterior_samples[, kept, drop = FALSE])
  })
  list(outcome = do.call(rbind, draws))
}
