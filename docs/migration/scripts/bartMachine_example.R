options(java.parameters = c("-Xmx2g", "--add-modules=jdk.incubator.vector"))
library(bartMachine)
set.seed(1)

study <- read.csv("study.csv", stringsAsFactors = TRUE)
X <- study[c("x1", "x2", "x3", "region", "urban", "z")]

fit <- bartMachine(X[1:250, ], study$y[1:250], seed = 1, verbose = FALSE)
print(fit)
test <- bart_predict_for_test_data(fit, X[251:300, ], study$y[251:300])
draws <- bart_machine_get_posterior(fit, X[251:300, ])$y_hat_posterior_samples
intervals <- calc_prediction_intervals(fit, X[251:300, ])
sigsqs <- get_sigsqs(fit)
shares <- investigate_var_importance(fit, plot = FALSE, verbose = FALSE)$avg_var_props

# Classification: the probabilities are those of the first level, "high"
level <- factor(ifelse(study$y > 0, "high", "low"))
classifier <- bartMachine(X, level, seed = 1, verbose = FALSE)
chances <- predict(classifier, X)

result <- c(
  "test RMSE" = test$rmse,
  "interval width" = mean(intervals[, 2] - intervals[, 1]),
  "sigma squared" = mean(sigsqs),
  "share of splits on x1" = shares[["x1"]],
  "chance of high, if treated" = mean(chances[study$z == 1])
)
print(round(result, 2))
