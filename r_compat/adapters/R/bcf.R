loadNamespace("bcf")

# `folder` is where bcf keeps its trees for `predict`; with NULL it keeps none.
fit <- function(settings, folder) {
  fixed <- list(
    n_threads = 1, verbose = FALSE, update_interval = .Machine$integer.max,
    no_output = is.null(folder), save_tree_directory = folder, log_file = nullfile()
  )
  model <- do.call(bcf::bcf, c(settings, fixed))
  list(model = model, sigma = model$sigma, mu = model$mu, tau = model$tau)
}

# bcf insists on rows of both arms, so the caller repeats a row and drops it afterwards.
predict <- function(model, control, moderate, propensity, folder) {
  stats::predict(
    model, control, moderate, propensity,
    z_pred = seq_along(propensity) %% 2, save_tree_directory = folder,
    log_file = nullfile(), n_cores = 1, verbose = FALSE
  )
}
