-- No type or table changes. The functions that follow every migration are bound anew, which frees them of anything
-- outside the extension that an earlier script bound them to.
DROP FUNCTION IF EXISTS pgclust.is_between, pgclust.flat_length, pgclust.right_half, pgclust.cf_open_lease;
DROP FUNCTION IF EXISTS pgclust.whole_id(numeric), pgclust.whole_id(float8), pgclust.bad_id;
