"""Choosing DBSCAN's parameters, and judging a clustering.

The advice is that of section 4 of Schubert, Sander, Ester, Kriegel and Xu, "DBSCAN Revisited, Revisited" (2017).
"""
