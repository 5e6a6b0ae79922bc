# `y ~ x * z` by least squares, and each row's fitted mean in either arm.
interaction <- function(x, y, z, w) {
  model <- stats::lm(y ~ x * z, weights = w)
  at <- function(arm) suppressWarnings(stats::predict(model, list(x = x, z = rep(arm, length(z)))))
  list(control = at(0), treated = at(1), aliased = anyNA(stats::coef(model)))
}
