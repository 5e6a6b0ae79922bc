library(gesttools)

panel <- read.csv("panel.csv")
panel <- FormatData(panel, "id", "time", "A", c("Y", "A", "L"))
# GenerateHistory = TRUE fails with dplyr 1.2, so the lag is made here.
panel$Lag1A <- ave(panel$A, panel$id, FUN = function(a) c(0, head(a, -1)))

models <- list(
  data = panel, idvar = "id", timevar = "time", Yn = "Y", An = "A", Cn = NA,
  outcomemodels = rep(list("Y ~ A + L + U + Lag1A"), 3),
  propensitymodel = "A ~ L + U + as.factor(time) + Lag1A"
)
pooled <- do.call(gestMultiple, c(models, type = 1))$psi
two.lags <- do.call(gestMultiple, c(models, type = 3, cutoff = 2))$psi

boot <- do.call(gestboot, c(gestMultiple, models, type = 3, cutoff = 2, bn = 200, seed = 1))
intervals <- boot$conf

result <- c(
  "pooled effect" = pooled[["A"]],
  "effect at once" = two.lags[["c=1.A"]],
  "effect a wave later" = two.lags[["c=2.A"]],
  "lower bound at once" = intervals["c=1.A", "2.5%"]
)
print(round(result, 2))
