"""Writing labels to the caller's tables.

Statements that touch those tables run under the caller's search_path, which their triggers and policies may need.
"""
