loadNamespace("grf")

fit <- function(x, y, z, settings) {
  list(model = do.call(grf::causal_forest, c(list(quote(x), y, z, num.threads = 1), settings)))
}

# Without `x`, the rows that were fitted, each from the trees that left it out.
predict <- function(model, x) stats::predict(model, x, estimate.variance = TRUE, num.threads = 1)

average <- function(model, target, rows) {
  as.list(grf::average_treatment_effect(model, target.sample = target, subset = rows))
}
