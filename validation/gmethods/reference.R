# Runs a list of calls on gesttools or ltmle. Usage: Rscript reference.R calls.json answers.json
paths <- commandArgs(trailingOnly = TRUE)
request <- jsonlite::read_json(paths[1], simplifyVector = TRUE, simplifyDataFrame = FALSE)
suppressMessages(library(request$package, character.only = TRUE))

run_gesttools <- function(call) {
  arguments <- call$arguments
  arguments$outcomemodels <- as.list(arguments$outcomemodels)
  if (call$name == "gestboot") {
    arguments <- c(arguments, list(gestfunc = gestMultiple, Cn = NA))
    return(list(seconds = system.time(do.call(gestboot, arguments))[["elapsed"]]))
  }
  converged <- TRUE
  note <- function(w) {
    if (grepl("converge", conditionMessage(w))) converged <<- FALSE
    invokeRestart("muffleWarning")
  }
  capture.output(fit <- withCallingHandlers(do.call(call$name, arguments), warning = note))
  list(converged = converged, psi = as.list(fit$psi))
}

run_ltmle <- function(call) {
  data <- call$arguments$data
  nodes <- function(letter) grep(paste0("^", letter), names(data), value = TRUE)
  for (node in nodes("C")) data[[node]] <- BinaryToCensoring(is.censored = data[[node]])
  regimes <- call$arguments$regimes
  fit <- suppressWarnings(suppressMessages(ltmle(
    data,
    Anodes = nodes("A"), Cnodes = if (length(nodes("C"))) nodes("C"), Lnodes = nodes("L")[-1],
    Ynodes = nodes("Y"), survivalOutcome = FALSE, abar = list(regimes[1, ], regimes[2, ]),
    estimate.time = FALSE, variance.method = "ic"
  )))
  lapply(summary(fit)$effect.measures, function(m) unname(c(m$estimate, m$std.dev, m$CI)))
}

answers <- lapply(request$calls, function(call) {
  call$arguments$data <- read.csv(call$arguments$data, stringsAsFactors = TRUE, na.strings = "")
  if (request$package == "ltmle") run_ltmle(call) else run_gesttools(call)
})
used <- if (request$package == "ltmle") "ltmle" else c("gesttools", "geeM", "nnet")
versions <- c(R = as.character(getRversion()), sapply(used, packageDescription, fields = "Version"))
jsonlite::write_json(
  list(versions = as.list(versions), answers = answers), paths[2],
  auto_unbox = TRUE, digits = I(12)
)
