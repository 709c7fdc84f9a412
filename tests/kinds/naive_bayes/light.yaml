splits: 4
