# Reference values for Fisher's rule, logistic regression and ROC analysis.
#
# Run from this folder:  Rscript make_reference.R
# Reads coursekit/data/files/*.csv and writes r_reference.json (described in README.md).
# Needs MASS, nnet, pROC, brglm2 and jsonlite.

library(MASS)
invisible(Sys.setlocale("LC_COLLATE", "C"))  # factor levels in the same order everywhere

HEAD <- 1:6
TIGHT <- glm.control(epsilon = 1e-14, maxit = 200)
LEVEL <- 0.95

# ---- Output -----------------------------------------------------------------

by_name <- function(values, keys = names(values)) as.list(setNames(values, keys))
by_row <- function(m) by_name(lapply(seq_len(nrow(m)), function(i) unname(m[i, ])), rownames(m))
quietly <- function(expr) suppressWarnings(suppressMessages(expr))

# jsonlite stops at 15 significant digits; 17 are needed to read a double back exactly.
with_17_digits <- function(x) {
  if (is.list(x)) return(lapply(x, with_17_digits))
  if (is.matrix(x)) return(with_17_digits(unname(split(x, row(x)))))
  if (!is.double(x)) return(x)
  stopifnot(all(is.finite(x)))
  text <- paste(sprintf("%.17g", x), collapse = ", ")
  structure(if (length(x) == 1) text else paste0("[", text, "]"), class = "json")
}

write_reference <- function(x, path) {
  jsonlite::write_json(with_17_digits(x), path, json_verbatim = TRUE, auto_unbox = TRUE,
                       pretty = TRUE, null = "null")
}

# ---- Binomial regression ----------------------------------------------------

# glm stops on the change in deviance and takes its covariance from the weights
# of the iteration before the last. Restarting from the solution removes both
# sources of error, which matters most for the probit link.
fit_glm <- function(formula, data, link = "logit") {
  run <- function(start) quietly(do.call(glm, list(
    formula, family = binomial(link), data = data, start = start, control = TIGHT)))
  fit <- run(NULL)
  for (i in 1:60) {
    previous <- coef(fit)
    fit <- run(previous)
    if (all(abs(coef(fit) - previous) <= 1e-13 * sqrt(diag(vcov(fit))))) break
  }
  fit
}

# Row-by-row sums, so that identical rows get bit-identical scores (ties in AUC).
linear_score <- function(X, beta) unname(rowSums(sweep(X, 2, beta, "*")))

# Maximum of the logit log-likelihood over the columns of Z, given an offset.
# Newton with step halving: plain IRLS can diverge far out on a profile.
max_loglik <- function(Z, offset, y, trials, start) {
  loglik <- function(b) {
    eta <- offset + drop(Z %*% b)
    sum(trials * (y * plogis(eta, log.p = TRUE) + (1 - y) * plogis(-eta, log.p = TRUE)))
  }
  b <- start
  for (i in 1:500) {
    eta <- offset + drop(Z %*% b)
    gradient <- drop(crossprod(Z, trials * (y - plogis(eta))))
    information <- crossprod(Z * sqrt(trials * dlogis(eta)))
    unit <- sqrt(diag(information))
    step <- solve(information / outer(unit, unit), gradient / unit) / unit
    if (sum(step * gradient) < 1e-14) return(loglik(b + step))
    current <- loglik(b)
    while (loglik(b + step) < current - 1e-12) step <- step / 2
    b <- b + step
  }
  stop("the constrained fit did not converge")
}

# The two zeros of `excess` on either side of `estimate`.
interval_roots <- function(excess, estimate, se) {
  sapply(c(-1, 1), function(side) {
    reach <- se
    while (excess(estimate + side * reach) < 0) reach <- 1.4 * reach
    uniroot(excess, sort(estimate + c(0, side * reach)), tol = 1e-13 * se)$root
  })
}

# Logit only: where the profile deviance exceeds its minimum by the chi-squared quantile.
exact_profile <- function(fit) {
  X <- model.matrix(fit)
  beta <- coef(fit)
  V <- vcov(fit)
  limits <- sapply(seq_along(beta), function(j) {
    profile <- function(value) max_loglik(
      X[, -j, drop = FALSE], X[, j] * value, fit$y, fit$prior.weights,
      start = beta[-j] + V[-j, j] / V[j, j] * (value - beta[j]))
    top <- profile(beta[j])
    interval_roots(function(v) 2 * (top - profile(v)) - qchisq(LEVEL, 1), beta[j], sqrt(V[j, j]))
  })
  `rownames<-`(t(limits), names(beta))
}

glm_table <- function(fit) {
  table <- coef(summary(fit))
  list(coefficients = by_name(table[, 1]), std_errors = by_name(table[, 2]),
       z_values = by_name(table[, 3]), p_values = by_name(table[, 4]),
       deviance = fit$deviance, null_deviance = fit$null.deviance,
       df_residual = fit$df.residual, df_null = fit$df.null,
       log_likelihood = as.numeric(logLik(fit)), aic = fit$aic)
}

# ---- Discriminant analysis (y is 0/1, 1 = event) -----------------------------

# Posterior probability of the event for each row, refitting without that row.
# `prior = NULL` re-estimates the class proportions in every fold.
refit_posterior <- function(method, X, y, prior = NULL) {
  sapply(seq_along(y), function(i) {
    fold_prior <- if (is.null(prior)) c(1 - mean(y[-i]), mean(y[-i])) else prior
    fit <- method(X[-i, , drop = FALSE], factor(y[-i]), prior = fold_prior)
    predict(fit, X[i, , drop = FALSE])$posterior[, 2]
  })
}

# Counted from the posterior, because MASS breaks near-ties between classes at random.
count_errors <- function(posterior, y) sum((posterior > 0.5) != y)

# The sign of a discriminant is arbitrary; make the event class score higher.
oriented_scaling <- function(fit) {
  scaling <- setNames(fit$scaling[, 1], colnames(fit$means))
  scaling * sign(sum(scaling * (fit$means[2, ] - fit$means[1, ])))
}

# ---- ROC --------------------------------------------------------------------

# Levels and direction are fixed; left alone, pROC picks them from the data.
roc_of <- function(y, score) pROC::roc(y, score, levels = c(0, 1), direction = "<", quiet = TRUE)

auc_summary <- function(y, score) {
  curve <- roc_of(y, score)
  list(auc = as.numeric(curve$auc), delong_variance = quietly(pROC::var(curve, method = "delong")),
       delong_interval = as.numeric(quietly(pROC::ci.auc(curve, LEVEL, method = "delong")))[c(1, 3)])
}

paired_delong <- function(y, first, second) {
  test <- pROC::roc.test(roc_of(y, first), roc_of(y, second), method = "delong", paired = TRUE)
  list(auc_first = test$estimate[[1]], auc_second = test$estimate[[2]],
       z = test$statistic[[1]], p_value = test$p.value)
}

# ---- Report blocks ----------------------------------------------------------

read_data <- function(name) {
  read.csv(file.path("..", "..", "coursekit", "data", "files", paste0(name, ".csv")), na.strings = "", stringsAsFactors = TRUE)
}

residual_quantiles <- function(fit) {
  by_name(quantile(residuals(fit, "deviance")), c("min", "q1", "median", "q3", "max"))
}

drop1_tests <- function(fit) {
  lrt <- quietly(drop1(fit, test = "LRT"))[-1, ]
  rao <- quietly(drop1(fit, test = "Rao"))[-1, ]
  by_name(lapply(seq_len(nrow(lrt)), function(i) list(
    df = lrt$Df[i], deviance_without = lrt$Deviance[i], aic_without = lrt$AIC[i],
    lrt_statistic = lrt$LRT[i], lrt_p_value = lrt$`Pr(>Chi)`[i],
    rao_statistic = rao$`Rao score`[i], rao_p_value = rao$`Pr(>Chi)`[i])), rownames(lrt))
}

logit_report <- function(formula, data) {
  fit <- fit_glm(formula, data)
  default <- quietly(do.call(glm, list(formula, family = binomial, data = data)))
  gain <- fit$null.deviance - fit$deviance
  df <- fit$df.null - fit$df.residual
  c(glm_table(fit), list(
    deviance_residual_quantiles = residual_quantiles(fit),
    fitted_head = unname(fitted(fit)[HEAD]),
    hat_values_head = unname(hatvalues(fit)[HEAD]),
    wald_intervals = by_row(confint.default(fit, level = LEVEL)),
    profile_intervals_exact = by_row(exact_profile(fit)),
    profile_intervals_interpolated = by_row(quietly(confint(fit, level = LEVEL))),
    lrt_against_null = list(statistic = gain, df = df, p_value = pchisq(gain, df, lower.tail = FALSE)),
    drop1 = drop1_tests(fit),
    as_r_prints_by_default = c(
      glm_table(default)[c("coefficients", "std_errors", "z_values", "p_values")],
      list(iterations = default$iter,
           profile_intervals_interpolated = by_row(quietly(confint(default, level = LEVEL)))))))
}

probit_report <- function(formula, data) {
  fit <- fit_glm(formula, data, "probit")
  X <- model.matrix(fit)
  margin <- (2 * fit$y - 1) * fit$linear.predictors
  mills <- exp(dnorm(margin, log = TRUE) - pnorm(margin, log.p = TRUE))
  observed <- crossprod(X * sqrt(mills * (mills + margin)))
  c(glm_table(fit), list(
    std_errors_observed_information = by_name(sqrt(diag(solve(observed)))),
    deviance_residual_quantiles = residual_quantiles(fit),
    wald_intervals = by_row(confint.default(fit, level = LEVEL))))
}

logit_errors <- function(X, y) {
  fit_rows <- function(rows) quietly(glm.fit(X[rows, ], y[rows], family = binomial(), control = TIGHT))
  folds <- lapply(seq_along(y), function(i) fit_rows(-i))
  wrong <- sapply(seq_along(y), function(i) (sum(X[i, ] * coef(folds[[i]])) > 0) != y[i])
  separated <- sapply(folds, function(fold) fold$deviance < 1e-6)
  list(apparent_errors = count_errors(fit_rows(seq_along(y))$fitted.values, y),
       loo_errors = sum(wrong), loo_error_rows = I(unname(which(wrong))),
       rows_whose_removal_separates = I(which(separated)))
}

# Error counts of lda or qda under each convention for the prior.
discriminant_errors <- function(method, X, y) {
  with_prior <- function(prior) {
    posterior <- predict(method(X, factor(y), prior = prior), X)$posterior[, 2]
    shortcut <- method(X, factor(y), prior = prior, CV = TRUE)$posterior[, 2]
    stopifnot(max(abs(shortcut - refit_posterior(method, X, y, prior))) < 1e-9)
    list(prior = prior, posterior_head = unname(posterior[HEAD]),
         loo_posterior_head = unname(shortcut[HEAD]),
         apparent_errors = count_errors(posterior, y), loo_errors = count_errors(shortcut, y))
  }
  list(equal_priors = with_prior(c(0.5, 0.5)),
       sample_priors = with_prior(c(1 - mean(y), mean(y))),
       loo_errors_priors_reestimated_per_fold = count_errors(refit_posterior(method, X, y), y))
}

lda_report <- function(X, y) {
  fit <- lda(X, factor(y))
  pooled <- crossprod(X - fit$means[y + 1, , drop = FALSE]) / (length(y) - 2)
  gap <- fit$means[2, ] - fit$means[1, ]
  w <- setNames(solve(pooled, gap), colnames(X))
  c(list(scaling = by_name(oriented_scaling(fit)),
         means_non_event = by_name(fit$means[1, ], colnames(X)),
         means_event = by_name(fit$means[2, ], colnames(X)),
         pooled_covariance = by_row(pooled),
         fisher_w = by_name(w), fisher_midpoint_cutoff = sum(w * colMeans(fit$means)),
         mahalanobis_squared = sum(w * gap)),
    discriminant_errors(lda, X, y),
    list(roc = auc_summary(y, linear_score(X, w))))
}

logit_score <- function(formula, data) {
  fit <- fit_glm(formula, data)
  linear_score(model.matrix(fit), coef(fit))
}

# Everything for one two-class problem; `data$y` is 1 for the event.
two_class_report <- function(formula, data, about, with_qda = TRUE) {
  design <- model.matrix(formula, data)
  X <- design[, -1, drop = FALSE]
  y <- data$y
  report <- c(about, list(
    predictors = I(labels(terms(formula))), n = length(y), n_events = sum(y),
    lda = lda_report(X, y),
    logit = c(logit_report(formula, data), logit_errors(design, y),
              list(roc = auc_summary(y, logit_score(formula, data)))),
    probit = probit_report(formula, data)))
  if (with_qda) report$qda <- discriminant_errors(qda, X, y)
  report
}

# ---- Iris -------------------------------------------------------------------

iris_all <- read_data("iris")
iris_two <- droplevels(subset(iris_all, species != "setosa"))
iris_two$y <- as.integer(iris_two$species == "virginica")
iris_about <- list(file = "iris.csv", rows = "versicolor and virginica", event = "species == virginica")
sepals <- y ~ sepal_length + sepal_width
all_four <- y ~ sepal_length + sepal_width + petal_length + petal_width

multinom_report <- function(formula) {
  fit <- nnet::multinom(formula, iris_all, reltol = 1e-16, maxit = 10000, Hess = TRUE, trace = FALSE)
  per_class <- function(m) by_name(lapply(rownames(m), function(k) by_name(m[k, ])), rownames(m))
  list(baseline = fit$lev[1], classes = fit$lev, coefficients = per_class(coef(fit)),
       std_errors = per_class(summary(fit)$standard.errors), deviance = fit$deviance, aic = fit$AIC,
       probabilities_rows_1_51_101 = unname(fitted(fit)[c(1, 51, 101), ]),
       apparent_errors = sum(max.col(fitted(fit), "first") != as.integer(iris_all$species)))
}

three_class_errors <- function(method) {
  wrong <- function(posterior) sum(max.col(posterior, "first") != as.integer(iris_all$species))
  list(apparent_errors = wrong(predict(method(species ~ ., iris_all), iris_all)$posterior),
       loo_errors = wrong(method(species ~ ., iris_all, CV = TRUE)$posterior))
}

iris_three <- list(
  file = "iris.csv", n = nrow(iris_all),
  multinom_sepal_length = multinom_report(species ~ sepal_length),
  multinom_sepal_width = multinom_report(species ~ sepal_width),
  multinom_all_four = c(
    list(mle_exists = FALSE, note = "Setosa is separated; the deviance is a limit, never attained."),
    multinom_report(species ~ .)[c("deviance", "apparent_errors")]),
  lda_all_four = c(list(scaling_up_to_column_sign = by_row(lda(species ~ ., iris_all)$scaling)),
                   three_class_errors(lda)),
  qda_all_four = three_class_errors(qda))

# ---- Heart disease ----------------------------------------------------------

heart <- na.omit(read_data("heart_cleveland"))
heart$y <- heart$disease
heart_about <- list(file = "heart_cleveland.csv", rows = "no missing value in any column",
                    event = "disease == 1")
heart_numeric <- y ~ age + trestbps + chol + thalach + oldpeak
heart_full <- y ~ age + sex + cp + trestbps + chol + fbs + restecg + thalach + exang +
  oldpeak + slope + ca + thal
heart_design <- model.matrix(heart_full, heart)
factor_coding <- list(
  rule = "One indicator per level, omitting the first in alphabetical order.",
  levels = lapply(Filter(is.factor, heart), levels),
  design_columns = colnames(heart_design), design_head = unname(heart_design[HEAD, ]))

# ---- Grouped binomial data --------------------------------------------------

orings <- read_data("challenger_orings")

orings_report <- function(formula, response) {
  at_31 <- predict(fit_glm(formula, orings), data.frame(temperature_f = 31), se.fit = TRUE)
  c(list(file = "challenger_orings.csv", response = response, n = nrow(orings)),
    logit_report(formula, orings),
    list(at_31_f = list(log_odds = at_31$fit[[1]], log_odds_std_error = at_31$se.fit[[1]],
                        probability = plogis(at_31$fit[[1]]))))
}

# ---- Separation and Firth's estimator ---------------------------------------

firth_report <- function(formula, data) {
  fit <- glm(formula, binomial, data, method = brglm2::brglmFit, type = "AS_mean",
             start = rep(0, ncol(model.matrix(formula, data))), slowit = 0.2, epsilon = 1e-11,
             maxit = 5000)
  stopifnot(fit$converged)
  X <- model.matrix(fit)
  beta <- coef(fit)
  se <- sqrt(diag(vcov(fit)))
  information <- function(b) crossprod(X * sqrt(dlogis(drop(X %*% b))))
  penalised <- function(b) sum(plogis((2 * fit$y - 1) * drop(X %*% b), log.p = TRUE)) +
    0.5 * determinant(information(b))$modulus[[1]]
  score <- function(b) {
    p <- plogis(drop(X %*% b))
    hat <- p * (1 - p) * rowSums((X %*% solve(information(b))) * X)
    drop(crossprod(X, fit$y - p + hat * (0.5 - p)))
  }
  # Twice the fall in penalised log-likelihood when coefficient j is held at `value`.
  fall <- function(j, value) {
    whole <- function(rest) append(rest, value, j - 1)
    start <- beta[-j] + vcov(fit)[-j, j] / se[[j]]^2 * (value - beta[[j]])
    best <- optim(start, function(rest) penalised(whole(rest)), function(rest) score(whole(rest))[-j],
                  method = "BFGS", control = list(fnscale = -1, parscale = se[-j] / 10, reltol = 1e-16, maxit = 5000))
    2 * (penalised(beta) - best$value)
  }
  each <- function(f) by_name(lapply(seq_along(beta), f), names(beta))
  list(coefficients = by_name(beta), std_errors = by_name(se),
       penalised_log_likelihood = penalised(beta),
       penalised_profile_intervals = each(function(j)
         interval_roots(function(v) fall(j, v) - qchisq(LEVEL, 1), beta[[j]], se[[j]])),
       penalised_lrt_p_values = each(function(j) pchisq(fall(j, 0), 1, lower.tail = FALSE)))
}

setosa <- transform(subset(iris_all, species != "virginica"), y = as.integer(species == "versicolor"))
setosa_report <- list(
  file = "iris.csv", rows = "setosa and versicolor", event = "species == versicolor",
  predictors = c("sepal_length", "sepal_width"), n = nrow(setosa),
  mle_exists = FALSE, separation = "complete: by the two columns together, by neither alone",
  firth = firth_report(sepals, setosa))

women <- subset(heart, sex == "female")
stopifnot(all(women$y[women$thal == "fixed_defect"] == 1))
women_report <- list(
  file = "heart_cleveland.csv", rows = "women with no missing value in any column",
  event = "disease == 1", predictors = c("age", "thal"), n = nrow(women),
  mle_exists = FALSE, separation = "quasi-complete: thal == fixed_defect holds events only",
  firth = firth_report(y ~ age + thal, women))

# ---- Exhaustive subset search -----------------------------------------------

wdbc <- read_data("wdbc")
wdbc$y <- as.integer(wdbc$diagnosis == "malignant")

best_subsets <- function(size, keep = 5) {
  subsets <- combn(names(wdbc)[1:10], size, simplify = FALSE)
  auc <- sapply(subsets, function(s) as.numeric(roc_of(wdbc$y, logit_score(reformulate(s, "y"), wdbc))$auc))
  ranking <- order(-round(auc, 12))
  list(subsets_tried = length(subsets), next_best_auc = auc[ranking[keep + 1]],
       best = lapply(ranking[1:keep], function(i) list(features = subsets[[i]], training_auc = auc[i])))
}

# ---- Write ------------------------------------------------------------------

packages <- c("MASS", "nnet", "pROC", "brglm2")

write_reference(list(
  about = list(r_version = as.character(getRversion()),
               packages = lapply(by_name(packages, packages), function(p) packageDescription(p)$Version),
               glm_epsilon = TIGHT$epsilon, confidence_level = LEVEL),
  three_points = c(list(x = c(2, 1, 3), y = c(0, 1, 1)),
                   glm_table(fit_glm(y ~ x, data.frame(x = c(2, 1, 3), y = c(0, 1, 1))))),
  iris_sepals = two_class_report(sepals, iris_two, iris_about),
  iris_all_four = two_class_report(all_four, iris_two, iris_about),
  iris_paired_delong_all_four_vs_sepals = paired_delong(
    iris_two$y, logit_score(all_four, iris_two), logit_score(sepals, iris_two)),
  iris_paired_delong_sepal_length_vs_sepal_width = paired_delong(
    iris_two$y, iris_two$sepal_length, iris_two$sepal_width),
  iris_three_species = iris_three,
  simulated = two_class_report(y ~ x, read_data("simulated_logit"),
                               list(file = "simulated_logit.csv", rows = "all", event = "y == 1")),
  heart_numeric = two_class_report(heart_numeric, heart, heart_about),
  heart_full = two_class_report(heart_full, heart, heart_about, with_qda = FALSE),
  heart_factor_coding = factor_coding,
  heart_paired_delong_full_vs_numeric = paired_delong(
    heart$y, logit_score(heart_full, heart), logit_score(heart_numeric, heart)),
  orings_grouped = orings_report(cbind(n_distressed, n_rings - n_distressed) ~ temperature_f,
                                 "n_distressed out of n_rings"),
  orings_any_distress = orings_report(I(n_distressed > 0) ~ temperature_f, "n_distressed > 0"),
  iris_separated = setosa_report,
  heart_quasi_separated = women_report,
  wdbc_best_subsets = list(file = "wdbc.csv", event = "diagnosis == malignant", model = "logit",
                           candidates = names(wdbc)[1:10],
                           size_2 = best_subsets(2), size_3 = best_subsets(3))
), "r_reference.json")
