# Calls `action` in silence, and hands back its value, time, warnings and error as data.
guarded <- function(action, arguments, seed) {
  state <- globalenv()$.Random.seed
  on.exit(restore_random_state(state))
  if (!is.null(seed)) set.seed(seed)
  result <- list()
  note <- function(condition) {
    result$warnings <<- union(result$warnings, conditionMessage(condition))
    tryInvokeRestart("muffleWarning")
  }
  sink(nullfile())
  on.exit(sink(), add = TRUE)
  start <- Sys.time()
  value <- tryCatch(
    withCallingHandlers(suppressMessages(do.call(action, arguments, quote = TRUE)), warning = note),
    error = function(condition) result$error <<- conditionMessage(condition)
  )
  c(result, list(value = value, seconds = as.double(Sys.time() - start, units = "secs")))
}

restore_random_state <- function(state) {
  if (is.null(state)) {
    suppressWarnings(rm(".Random.seed", envir = globalenv()))
  } else {
    assign(".Random.seed", state, envir = globalenv())
  }
}
