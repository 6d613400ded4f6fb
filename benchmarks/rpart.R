# Time rpart on the table that tools.py wrote, and print [seconds, megabytes, leaves].
library(rpart)
library(survival)
given <- commandArgs(TRUE)
kind <- given[2]
number <- as.integer(given[3:8])
rows <- read.csv(file.path(given[1], "rows.csv"), stringsAsFactors = TRUE, na.strings = "")
if (kind == "classes") rows$y <- factor(rows$y)
if (is.null(rows[["w"]])) rows$w <- 1
train <- rows[seq_len(number[1]), ]
response <- switch(kind, poisson = "cbind(e, y)", survival = "Surv(e, y)", "y")
formula <- reformulate(setdiff(names(rows), c("y", "w", "e")), str2lang(response))
method <- switch(kind, classes = "class", regression = "anova", poisson = "poisson", survival = "exp")
control <- rpart.control(number[4], number[5], cp = 0, maxcompete = 0, maxsurrogate = number[3],
                         xval = number[2], maxdepth = number[6])
resident <- function(field) as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
invisible(gc())
cat("5", file = "/proc/self/clear_refs")
before <- resident("VmRSS")
times <- c()
while (sum(times) < 1) {
  began <- Sys.time()
  fit <- rpart(formula, train, weights = w, method = method, control = control)
  times <- c(times, as.numeric(Sys.time() - began, units = "secs"))
  if (length(times) == 1) peak <- resident("VmHWM") - before
}
predicted <- predict(fit, rows[-seq_len(number[1]), ], type = if (kind == "classes") "class" else "vector")
writeLines(as.character(predicted), file.path(given[1], "predicted.txt"))
cat(sprintf("[%f, %f, %d]", min(times), peak, sum(fit$frame$var == "<leaf>")))
