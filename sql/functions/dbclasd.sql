CREATE OR REPLACE FUNCTION @extschema@.dbclasd(
    source text, features text,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    id bigint, cluster integer, kind text, key text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key
    FROM pgclust.labels('dbclasd', pgclust.arguments(
        'source', source, 'features', features,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'standardize', standardize,
        'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.dbclasd(text, text, text[], text, text, text, text, boolean, jsonb) IS
    'DBCLASD: clusters of any shape within which the rows are uniform; it has no parameters';

CREATE OR REPLACE FUNCTION @extschema@.dbclasd_clusters(
    source text, features text,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    cluster integer, n bigint, density float8, chi_squared float8, retried bigint, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.*
    FROM pgclust.records('dbclasd', pgclust.arguments(
        'source', source, 'features', features,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'standardize', standardize,
        'options', options, 'table', 'clusters')) r,
        jsonb_to_record(r) c(
            cluster integer, n bigint, density float8, chi_squared float8, retried bigint, partition text)
    ORDER BY c.partition, c.cluster;
END;
COMMENT ON FUNCTION @extschema@.dbclasd_clusters(text, text, text[], text, text, text, text, boolean, jsonb) IS
    'the density and the test statistic of each cluster of dbclasd()';
