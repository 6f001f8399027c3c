"""The functions of CF-trees: the aggregates cf_tree and cf_merge, cf_predict, and those that list a tree."""
