folds: 2
adaboost_rounds: 3
extra_trees: 4
xgboost_rounds: 8
combiner_trees: 8
compare_models: false
test_latest: false
reference_cases: 4
