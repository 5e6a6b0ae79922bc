loadNamespace("ltmle")

# The columns are in time order. A name starts with its kind of node (W, L, A, C or Y), and a C
# node is 1 for a unit that is censored there. `regimes` is units by waves by the two regimes, or
# NULL if `settings` has a rule.
fit <- function(data, regimes, settings) {
  nodes <- function(kind) if (any(own <- startsWith(names(data), kind))) names(data)[own]
  for (node in nodes("C")) data[[node]] <- ltmle::BinaryToCensoring(is.censored = data[[node]])
  fixed <- list(
    quote(data),
    Anodes = nodes("A"), Cnodes = nodes("C"), Lnodes = nodes("L"), Ynodes = nodes("Y"),
    estimate.time = FALSE
  )
  if (!is.null(regimes)) fixed$abar <- lapply(1:2, function(k) matrix(regimes[, , k], nrow(data)))
  model <- do.call(ltmle::ltmle, c(fixed, settings))
  measures <- summary(model)$effect.measures
  c(list(model = model), lapply(measures, function(m) unname(c(m$estimate, m$std.dev, m$CI))))
}
