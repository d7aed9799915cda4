"""How raw inputs reach an estimator: the steps before it, and the type of each input."""
