CREATE OR REPLACE FUNCTION pgclust.write(task text, arguments jsonb, caller_path text)
RETURNS TABLE (fields jsonb, failure jsonb)
LANGUAGE plpython3u VOLATILE ROWS 1
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_tidscan = on AS $$
if not SD:
    @load@
    SD["loaded"] = True
return GD["pgclust"].record_rows(task, arguments, caller_path)
$$;
COMMENT ON FUNCTION pgclust.write IS 'runs a task that writes to the caller''s tables, and returns its summary';

-- Here and in cluster_table the options travel as text, so that a bound number keeps every digit.
CREATE OR REPLACE FUNCTION @extschema@.cluster_fit(
    model text, source text, features text, algorithm text DEFAULT 'dbscan', options jsonb DEFAULT '{}',
    replace boolean DEFAULT false, params text[] DEFAULT NULL)
RETURNS TABLE (rows bigint, clusters integer, noise bigint, skipped bigint, seconds float8)
LANGUAGE sql VOLATILE ROWS 1 BEGIN ATOMIC
    SELECT s.rows, s.clusters, s.noise, s.skipped, s.seconds
    FROM pgclust.write('cluster_fit', pgclust.checked_arguments(pgclust.arguments(
             'model', model, 'source', source, 'features', features, 'algorithm', algorithm,
             'options', pgclust.checked_options(options)::text, 'replace', replace,
             'params', pgclust.checked_list(params, 'params'))), current_setting('search_path')) w,
         jsonb_to_record(w.fields) s(rows bigint, clusters integer, noise bigint, skipped bigint, seconds float8)
    WHERE pgclust.fail(w.failure) IS NOT TRUE;
END;
COMMENT ON FUNCTION @extschema@.cluster_fit(text, text, text, text, jsonb, boolean, text[]) IS
    'clusters the source and stores the model in a table; options holds the algorithm''s arguments';

CREATE OR REPLACE FUNCTION @extschema@.cluster_predict(
    model text, source text, features text DEFAULT NULL, id_column text DEFAULT NULL, params text[] DEFAULT NULL,
    options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key
    FROM pgclust.labels('cluster_predict', pgclust.arguments(
        'model', model, 'source', source, 'features', features, 'id_column', id_column,
        'params', pgclust.checked_list(params, 'params'),
        'options', options, 'measures', false)) r;
END;
COMMENT ON FUNCTION @extschema@.cluster_predict(text, text, text, text, text[], jsonb) IS
    'labels rows with the clusters of a stored model';

CREATE OR REPLACE FUNCTION @extschema@.cluster_predict_measures(
    model text, source text, features text DEFAULT NULL, id_column text DEFAULT NULL, params text[] DEFAULT NULL,
    options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text, measures jsonb)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.note::jsonb
    FROM pgclust.labels('cluster_predict', pgclust.arguments(
        'model', model, 'source', source, 'features', features, 'id_column', id_column,
        'params', pgclust.checked_list(params, 'params'),
        'options', options, 'measures', true)) r;
END;
COMMENT ON FUNCTION @extschema@.cluster_predict_measures(text, text, text, text, text[], jsonb) IS
    'cluster_predict with the algorithm''s own columns, such as a distance or a probability, as a JSON object';

CREATE OR REPLACE FUNCTION @extschema@.cluster_table(
    source text, features text, algorithm text DEFAULT 'dbscan', options jsonb DEFAULT '{}',
    label_column text DEFAULT 'cluster', kind_column text DEFAULT NULL, output_table text DEFAULT NULL,
    model text DEFAULT NULL, filter text DEFAULT NULL, params text[] DEFAULT NULL, overwrite boolean DEFAULT false)
RETURNS TABLE (rows bigint, clusters integer, noise bigint, skipped bigint, changed bigint, seconds float8)
LANGUAGE sql VOLATILE ROWS 1 BEGIN ATOMIC
    SELECT s.rows, s.clusters, s.noise, s.skipped, s.changed, s.seconds
    FROM pgclust.write('cluster_table', pgclust.checked_arguments(pgclust.arguments(
             'source', source, 'features', features, 'algorithm', algorithm,
             'options', pgclust.checked_options(options)::text,
             'label_column', label_column, 'kind_column', kind_column, 'output_table', output_table, 'model', model,
             'filter', filter, 'params', pgclust.checked_list(params, 'params'), 'overwrite', overwrite)),
             current_setting('search_path')) w,
         jsonb_to_record(w.fields)
             s(rows bigint, clusters integer, noise bigint, skipped bigint, changed bigint, seconds float8)
    WHERE pgclust.fail(w.failure) IS NOT TRUE;
END;
COMMENT ON FUNCTION @extschema@.cluster_table(text, text, text, jsonb, text, text, text, text, text, text[], boolean) IS
    'writes cluster labels to a column of the table, or to a table of their own; numbers last from run to run';
