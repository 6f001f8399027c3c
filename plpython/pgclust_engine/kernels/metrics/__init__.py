"""The metrics' compiled formulas and bounds. `neighbors.space` names each metric, and lays its rows out."""
