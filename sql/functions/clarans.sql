CREATE OR REPLACE FUNCTION @extschema@.clarans(
    source text, features text, k integer DEFAULT NULL, num_local integer DEFAULT 2,
    max_neighbor integer DEFAULT NULL, sample_rows integer DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text, distance float8)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first
    FROM pgclust.labels('clarans', pgclust.arguments(
        'source', source, 'features', features, 'k', k, 'num_local', num_local, 'max_neighbor', max_neighbor,
        'sample_rows', sample_rows,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize, 'seed', seed,
        'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.clarans(
    text, text, integer, integer, integer, integer, text[], text, text, text, text, text, boolean, integer, jsonb) IS
    'CLARANS: k clusters, each of the rows that are nearest to one row, its medoid';

CREATE OR REPLACE FUNCTION @extschema@.clarans_medoids(
    source text, features text, k integer DEFAULT NULL, num_local integer DEFAULT 2,
    max_neighbor integer DEFAULT NULL, sample_rows integer DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (
    cluster integer, medoid_id bigint, medoid_key text, centre float8[], n bigint, weight float8,
    mean_distance float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.*
    FROM pgclust.records('clarans', pgclust.arguments(
        'source', source, 'features', features, 'k', k, 'num_local', num_local, 'max_neighbor', max_neighbor,
        'sample_rows', sample_rows,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize, 'seed', seed,
        'options', options, 'table', 'medoids')) r,
        jsonb_to_record(r) c(
            cluster integer, medoid_id bigint, medoid_key text, centre float8[], n bigint, weight float8,
            mean_distance float8, partition text)
    ORDER BY c.cluster;
END;
COMMENT ON FUNCTION @extschema@.clarans_medoids(
    text, text, integer, integer, integer, integer, text[], text, text, text, text, text, boolean, integer, jsonb) IS
    'the medoids that clarans() finds with the same arguments';
