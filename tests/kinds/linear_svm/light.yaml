outer_repeats: 1
outer_folds: 5
inner_repeats: 1
inner_folds: 5
costs: [0.25, 4]
wrapper_steps: 4
permutations: 19
permutation_folds: 3
