"""One tree grower and one predictor, for expressions and action units alike."""
