"""The part of pgclust that runs inside the PostgreSQL server."""
