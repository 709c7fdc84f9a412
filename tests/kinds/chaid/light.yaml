{min_parent: 20, min_child: 10}
