"""Classification rules, the Newton solver, and inference for logistic fits."""
