-- The installer writes a function here for each signature that the engine declares. `pgclust sql` prints them.
@wrappers@

-- In a database of version 0.1.0, those functions have depended on these until now, so no migration could drop them.
DROP FUNCTION IF EXISTS pgclust.labels, pgclust.label_chunks;
