library(bcf)

study <- read.csv("study.csv", stringsAsFactors = TRUE)
x <- model.matrix(~ x1 + x2 + x3 + region + urban, study)[, -1]
pihat <- fitted(glm(study$z ~ x, family = binomial))

fit <- bcf(study$y, study$z, x, x[, 1:3], pihat, nburn = 500, nsim = 250, n_chains = 2,
           random_seed = 1, save_tree_directory = tempdir(), log_file = nullfile(),
           verbose = FALSE)
summary(fit)
tau <- fit$tau
ate <- rowMeans(tau)

new <- predict(fit, x[1:5, ], x[1:5, 1:3], pihat[1:5], study$z[1:5], tempdir(),
               log_file = nullfile(), n_cores = 1)
new.mu <- new$mu

result <- c(
  "average effect" = mean(ate),
  "its sd" = sd(ate),
  "sigma" = mean(fit$sigma),
  "first row untreated" = mean(new.mu[, 1])
)
print(round(result, 2))
