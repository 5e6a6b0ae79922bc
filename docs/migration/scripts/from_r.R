library(reticulate)
options(reticulate.pandas_use_nullable_dtypes = TRUE) # so that every NA stays missing
pbc <- import("pybartcausal")

study <- read.csv("study.csv", stringsAsFactors = TRUE)
study$urban <- study$urban == "yes"
study$urban[1:10] <- NA

fit <- pbc$bcf("y ~ x1 + x2 + x3 + region + urban | z", study, seed = 1L)
print(fit$summary())
ate <- fit$ate()$to_frame() # a data.frame: estimate, sd, lower, upper
draws <- fit$effects(study[1:5, ])$draws # an array: chains, draws, rows

regions <- fit$ate(by = "region")
by.region <- cbind(region = regions$index$tolist(), regions$to_frame())
print(by.region)

# The R-spelled functions take R's dotted names and plain numbers.
dbarts <- import("r_compat.dbarts")
fit2 <- dbarts$bart2("y ~ x1 + x2 + region + z", study, n.trees = 50, seed = 1)
fitted <- fit2$yhat.train.mean
