"""Profile-specific naive Bayes, after Tadei et al. 2019."""
