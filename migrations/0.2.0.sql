-- The functions that follow every migration are bound anew, which frees them of anything outside the extension that an
-- earlier script bound them to.
DROP FUNCTION IF EXISTS pgclust.is_between, pgclust.flat_length, pgclust.right_half;
DROP FUNCTION IF EXISTS pgclust.whole_id(numeric), pgclust.whole_id(float8), pgclust.bad_id;
DROP FUNCTION IF EXISTS pgclust.cf_open_lease, pgclust.cf_hold, pgclust.cf_failure;

-- These serve all functions that run once per row.
ALTER DOMAIN pgclust.cf_outcome RENAME TO outcome;
ALTER DOMAIN pgclust.outcome RENAME CONSTRAINT cf_outcome_check TO outcome_check;
COMMENT ON DOMAIN pgclust.outcome IS 'a handle, an entry or a cluster; -1 raises the pending error';
ALTER FUNCTION pgclust.cf_raise RENAME TO raise_failure;

CREATE DOMAIN pgclust.fit AS pgclust.outcome;
COMMENT ON DOMAIN pgclust.fit IS 'the clusters of some rows, for cluster_of() in the same statement';
