"""The range-profile classifier. Only `network`, `fitting`, `pruning` and `training` need torch."""
