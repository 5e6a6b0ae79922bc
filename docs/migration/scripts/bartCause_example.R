library(bartCause)

study <- read.csv("study.csv", stringsAsFactors = TRUE)

fit <- bartc(y, z, x1 + x2 + x3 + region + urban, data = study, estimand = "att",
             commonSup.rule = "sd", n.chains = 4, keepTrees = TRUE, seed = 1, verbose = FALSE)
print(summary(fit))
sample.effect <- summary(fit, target = "sate")$estimates

cate <- extract(fit, "cate")
icate <- extract(fit, "icate")
counterfactual <- fit$mu.hat.cf
new.effects <- predict(fit, study[1:5, ], type = "icate")

result <- c(
  "effect on the treated" = mean(cate),
  "its sd" = sd(cate),
  "sd in the sample" = sample.effect$sd,
  "first row's effect" = mean(new.effects[, 1])
)
print(round(result, 2))
