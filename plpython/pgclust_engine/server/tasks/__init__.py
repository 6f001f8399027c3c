"""SQL functions that are more than an algorithm's labels.

A module here defines `labels(call) -> Result`, for pgclust.labels(), or `records(call) -> list[dict]`, for
pgclust.records(). Its name is the task's.
"""
