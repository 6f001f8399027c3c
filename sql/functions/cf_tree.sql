-- The functions that run once per row have no SET clause, which would double their cost. What they execute is
-- qualified, or goes through a function that pins the search_path.

CREATE OR REPLACE FUNCTION pgclust.cf_add_point(handle pgclust.outcome, point float8[])
RETURNS pgclust.outcome LANGUAGE plpython3u
AS $$@call aggregates.cf_tree.add_point(handle, point)@$$;
COMMENT ON FUNCTION pgclust.cf_add_point(pgclust.outcome, float8[]) IS 'one row of cf_tree()';

CREATE OR REPLACE FUNCTION pgclust.cf_add_point(handle pgclust.outcome, point float8[], threshold float8)
RETURNS pgclust.outcome LANGUAGE plpython3u
AS $$@call aggregates.cf_tree.add_point(handle, point, threshold)@$$;
COMMENT ON FUNCTION pgclust.cf_add_point(pgclust.outcome, float8[], float8) IS 'one row of cf_tree()';

CREATE OR REPLACE FUNCTION pgclust.cf_add_point(handle pgclust.outcome, point float8[], threshold float8,
                                                options jsonb)
RETURNS pgclust.outcome LANGUAGE plpython3u
AS $$@call aggregates.cf_tree.add_point(handle, point, threshold, options)@$$;
COMMENT ON FUNCTION pgclust.cf_add_point(pgclust.outcome, float8[], float8, jsonb) IS 'one row of cf_tree()';

CREATE OR REPLACE FUNCTION pgclust.cf_add_tree(handle pgclust.outcome, tree @extschema@.cftree)
RETURNS pgclust.outcome LANGUAGE plpython3u
AS $$@call aggregates.cf_tree.add_tree(handle, tree)@$$;
COMMENT ON FUNCTION pgclust.cf_add_tree IS 'one row of cf_merge()';

-- IMMUTABLE, so that cf_predict is inlined. It returns its argument or fails.
CREATE OR REPLACE FUNCTION pgclust.checked_tree(tree bytea) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A statement that named the tree would copy it into its plan.
    size integer := length(tree);
BEGIN
    -- The largest tree, with its header.
    IF size > 67108932 THEN
        PERFORM pgclust.too_large('a CF-tree', size, 67108932, 'bytes');
    ELSIF size > 1048576 THEN
        PERFORM pgclust.fail(failure) FROM pgclust.tree_rows(NULL, jsonb_build_object('bytes', size));
    END IF;
    RETURN tree;
END
$$;
COMMENT ON FUNCTION pgclust.checked_tree IS 'a CF-tree, unless opening it would pass pgclust.max_memory';

-- The steps of the aggregates check a row's size before Python gets it. STABLE spares each row a snapshot.
CREATE OR REPLACE FUNCTION pgclust.cf_step(handle pgclust.outcome, point float8[])
RETURNS pgclust.outcome LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pgclust.cf_add_point(handle, pgclust.checked_point(point));
END
$$;
COMMENT ON FUNCTION pgclust.cf_step(pgclust.outcome, float8[]) IS 'checks and adds one row of cf_tree()';

CREATE OR REPLACE FUNCTION pgclust.cf_step(handle pgclust.outcome, point float8[], threshold float8)
RETURNS pgclust.outcome LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pgclust.cf_add_point(handle, pgclust.checked_point(point), threshold);
END
$$;
COMMENT ON FUNCTION pgclust.cf_step(pgclust.outcome, float8[], float8) IS 'checks and adds one row of cf_tree()';

-- After a group's first row, small options need no check: they are the same again, or an error.
CREATE OR REPLACE FUNCTION pgclust.cf_step(handle pgclust.outcome, point float8[], threshold float8, options jsonb)
RETURNS pgclust.outcome LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pgclust.cf_add_point(handle, pgclust.checked_point(point), threshold, CASE
        WHEN handle IS NOT NULL AND pg_catalog.pg_column_size(options) OPERATOR(pg_catalog.<) 256
            AND pg_catalog.pg_column_compression(options) IS NULL THEN options
        ELSE pgclust.checked_options(options) END);
END
$$;
COMMENT ON FUNCTION pgclust.cf_step(pgclust.outcome, float8[], float8, jsonb) IS
    'checks and adds one row of cf_tree()';

CREATE OR REPLACE FUNCTION pgclust.cf_merge_step(handle pgclust.outcome, tree @extschema@.cftree)
RETURNS pgclust.outcome LANGUAGE sql
RETURN pgclust.cf_add_tree(handle, CASE WHEN pgclust.checked_tree(tree) IS NOT NULL THEN tree END);
COMMENT ON FUNCTION pgclust.cf_merge_step IS 'checks and adds one row of cf_merge()';

CREATE OR REPLACE FUNCTION pgclust.cf_take(handle pgclust.outcome, OUT tree bytea, OUT failure jsonb)
LANGUAGE plpython3u STRICT
AS $$@call aggregates.cf_tree.finish(handle)@$$;
COMMENT ON FUNCTION pgclust.cf_take IS 'ends an aggregate''s state, and returns its tree or its error';

CREATE OR REPLACE FUNCTION pgclust.cf_finish(handle pgclust.outcome) RETURNS @extschema@.cftree LANGUAGE sql STRICT
RETURN (SELECT r.tree::@extschema@.cftree FROM pgclust.cf_take(handle) r WHERE pgclust.fail(r.failure) IS NOT TRUE);
COMMENT ON FUNCTION pgclust.cf_finish IS 'the result of cf_tree() and cf_merge()';

-- SSPACE makes the planner sort, which keeps one tree at a time, rather than hash many groups.
-- READ_WRITE keeps PostgreSQL from finishing one state twice.
CREATE OR REPLACE AGGREGATE @extschema@.cf_tree(point float8[]) (
    SFUNC = pgclust.cf_step, STYPE = pgclust.outcome, SSPACE = 262144,
    FINALFUNC = pgclust.cf_finish, FINALFUNC_MODIFY = READ_WRITE);
COMMENT ON AGGREGATE @extschema@.cf_tree(float8[]) IS
    'condenses points into a CF-tree, and finds its own threshold';

CREATE OR REPLACE AGGREGATE @extschema@.cf_tree(point float8[], threshold float8) (
    SFUNC = pgclust.cf_step, STYPE = pgclust.outcome, SSPACE = 262144,
    FINALFUNC = pgclust.cf_finish, FINALFUNC_MODIFY = READ_WRITE);
COMMENT ON AGGREGATE @extschema@.cf_tree(float8[], float8) IS
    'condenses points into a CF-tree whose entries have at most this radius';

CREATE OR REPLACE AGGREGATE @extschema@.cf_tree(point float8[], threshold float8, options jsonb) (
    SFUNC = pgclust.cf_step, STYPE = pgclust.outcome, SSPACE = 262144,
    FINALFUNC = pgclust.cf_finish, FINALFUNC_MODIFY = READ_WRITE);
COMMENT ON AGGREGATE @extschema@.cf_tree(float8[], float8, jsonb) IS
    'a CF-tree with the options branching, max_entries, missing and weighted';

CREATE OR REPLACE AGGREGATE @extschema@.cf_merge(tree @extschema@.cftree) (
    SFUNC = pgclust.cf_merge_step, STYPE = pgclust.outcome, SSPACE = 262144,
    FINALFUNC = pgclust.cf_finish, FINALFUNC_MODIFY = READ_WRITE);
COMMENT ON AGGREGATE @extschema@.cf_merge(@extschema@.cftree) IS 'one CF-tree for the points of several';

CREATE OR REPLACE FUNCTION pgclust.tree_rows(tree bytea, arguments jsonb) RETURNS TABLE (fields jsonb, failure jsonb)
LANGUAGE plpython3u STABLE ROWS 100 SET search_path = pg_catalog, pg_temp
AS $$@call aggregates.tree_rows.tree_rows(tree, arguments)@$$;
COMMENT ON FUNCTION pgclust.tree_rows IS 'runs the task that reads a CF-tree, which travels beside its arguments';

CREATE OR REPLACE FUNCTION pgclust.tree_records(tree bytea, arguments jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.fields FROM pgclust.tree_rows(pgclust.checked_tree(tree), pgclust.checked_arguments(arguments)) r
    WHERE pgclust.fail(r.failure) IS NOT TRUE;
END;
COMMENT ON FUNCTION pgclust.tree_records IS 'the rows of that task, for jsonb_to_record()';

-- A custom plan would hold several copies of the tree before its size is checked.
CREATE OR REPLACE FUNCTION @extschema@.cf_entries(tree @extschema@.cftree)
RETURNS TABLE (entry integer, n float8, centroid float8[], radius float8)
LANGUAGE sql STABLE SET plan_cache_mode = force_generic_plan BEGIN ATOMIC
    SELECT e.entry, e.n, e.centroid, e.radius
    FROM pgclust.tree_records(tree, pgclust.arguments('table', 'entries')) r,
        jsonb_to_record(r) e(entry integer, n float8, centroid float8[], radius float8);
END;
COMMENT ON FUNCTION @extschema@.cf_entries(@extschema@.cftree) IS
    'the leaf entries of a CF-tree, heaviest first';

CREATE OR REPLACE FUNCTION @extschema@.cf_cluster(
    tree @extschema@.cftree, k integer, seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (entry integer, n float8, centroid float8[], radius float8, cluster integer)
LANGUAGE sql STABLE SET plan_cache_mode = force_generic_plan BEGIN ATOMIC
    SELECT e.entry, e.n, e.centroid, e.radius, e.cluster
    FROM pgclust.tree_records(tree, pgclust.arguments(
        'k', k, 'seed', seed, 'options', options, 'table', 'clusters')) r,
        jsonb_to_record(r) e(entry integer, n float8, centroid float8[], radius float8, cluster integer);
END;
COMMENT ON FUNCTION @extschema@.cf_cluster(@extschema@.cftree, integer, integer, jsonb) IS
    'the entries of a CF-tree, grouped into k clusters by weighted k-means';

CREATE OR REPLACE FUNCTION @extschema@.cf_describe(tree @extschema@.cftree)
RETURNS TABLE (version integer, dimensions integer, entries integer, n float8, threshold float8, branching integer,
               max_entries integer)
LANGUAGE sql STABLE ROWS 1 SET plan_cache_mode = force_generic_plan BEGIN ATOMIC
    SELECT d.version, d.dimensions, d.entries, d.n, d.threshold, d.branching, d.max_entries
    FROM pgclust.tree_records(tree, pgclust.arguments('table', 'description')) r,
        jsonb_to_record(r) d(version integer, dimensions integer, entries integer, n float8, threshold float8,
                             branching integer, max_entries integer);
END;
COMMENT ON FUNCTION @extschema@.cf_describe(@extschema@.cftree) IS
    'the size and the settings of a CF-tree, with the threshold that it ended at';

CREATE OR REPLACE FUNCTION pgclust.cf_nearest(digest bytea, point float8[], tree bytea)
RETURNS pgclust.outcome LANGUAGE plpython3u IMMUTABLE
AS $$@call aggregates.cf_predict.nearest(digest, point, tree)@$$;
COMMENT ON FUNCTION pgclust.cf_nearest IS 'the nearest entry, -2 for none, or NULL if it needs the tree itself';

-- substr reads only the start of a stored tree. The whole is read just for the first row.
CREATE OR REPLACE FUNCTION @extschema@.cf_predict(tree @extschema@.cftree, point float8[])
RETURNS integer LANGUAGE sql IMMUTABLE
RETURN nullif(coalesce(pgclust.cf_nearest(substr(tree, 5, 32), pgclust.checked_point(point), NULL),
                       pgclust.cf_nearest(substr(tree, 5, 32), point, pgclust.checked_tree(tree)))::integer, -2);
COMMENT ON FUNCTION @extschema@.cf_predict(@extschema@.cftree, float8[]) IS
    'the entry of a CF-tree whose centroid is nearest to a point';
