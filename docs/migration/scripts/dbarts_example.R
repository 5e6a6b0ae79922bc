library(dbarts)

study <- read.csv("study.csv", stringsAsFactors = TRUE)
train <- study[1:250, ]
test <- study[251:300, ]

# Matrices
x <- as.matrix(train[c("x1", "x2", "x3", "z")])
fit <- bart(x, train$y, as.matrix(test[colnames(x)]), seed = 1, verbose = FALSE)
test.mean <- fit$yhat.test.mean
curve <- pdbart(x, train$y, xind = 1, pl = FALSE, seed = 1, verbose = FALSE)$fd[[1]]

# A formula, four chains, and new rows
fit2 <- bart2(y ~ . - school, train, keepTrees = TRUE, seed = 1, verbose = FALSE)
sigma <- fit2$sigma
treated <- predict(fit2, transform(test, z = 1))
effects <- treated - predict(fit2, transform(test, z = 0))

# Cross-validation, and an intercept for each school
loss <- xbart(x, train$y, n.reps = 3, n.trees = c(20, 75), k = c(2, 4), seed = 1)
mixed <- rbart_vi(y ~ x1 + x2 + x3 + region + z, train, group.by = school,
                  n.chains = 1, seed = 1, verbose = FALSE)
intercepts <- mixed$ranef

# A Gibbs loop for y = f(x) + beta z + noise, with a flat prior on beta
set.seed(1)
control <- dbartsControl(n.chains = 1, n.threads = 1, rngSeed = 1)
sampler <- dbarts(y ~ x1 + x2 + x3 + region + urban, train, control = control)
z <- train$z
beta <- numeric(1000)
for (i in 2:1000) {
  sampler$setOffset(beta[i - 1] * z)
  draw <- sampler$run(0, 1)
  rest <- train$y - draw$train[, 1] + beta[i - 1] * z
  beta[i] <- rnorm(1, mean(rest[z == 1]), draw$sigma[1] / sqrt(sum(z)))
}

result <- c(
  "test RMSE" = sqrt(mean((test.mean - test$y)^2)),
  "sigma" = mean(sigma),
  "average effect" = mean(effects),
  "cross-validated RMSE" = mean(loss),
  "beta" = mean(beta[201:1000])
)
print(round(result, 2))
