"""Statistics as pure functions of risks and outcomes.

`report.build_report` gives them all. For use inside training loops there are `discrimination.auc`,
`logistic.fit_logistic`, `logistic.calibration_line`, `statistic.exact_interval` and `statistic.benjamini_hochberg`.
Importing any of these loads scipy.special.
"""
