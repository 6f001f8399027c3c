CREATE OR REPLACE FUNCTION @extschema@.kmeans(
    source text, features text, k integer DEFAULT NULL, starts integer DEFAULT 3,
    max_iterations integer DEFAULT 300, tolerance float8 DEFAULT 1e-5,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text, distance float8)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first
    FROM pgclust.labels('kmeans', pgclust.arguments(
        'source', source, 'features', features, 'k', k, 'starts', starts,
        'max_iterations', max_iterations, 'tolerance', tolerance,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'seed', seed, 'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.kmeans(
    text, text, integer, integer, integer, float8, text[], text, text, text, text, text, boolean, integer, jsonb) IS
    'k-means: k clusters, each of the rows that are nearest to its centre';

CREATE OR REPLACE FUNCTION @extschema@.kmeans_centres(
    source text, features text, k integer DEFAULT NULL, starts integer DEFAULT 3,
    max_iterations integer DEFAULT 300, tolerance float8 DEFAULT 1e-5,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (cluster integer, centre float8[], n bigint, weight float8, radius float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.cluster, c.centre, c.n, c.weight, c.radius, c.partition
    FROM pgclust.records('kmeans', pgclust.arguments(
        'source', source, 'features', features, 'k', k, 'starts', starts,
        'max_iterations', max_iterations, 'tolerance', tolerance,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'seed', seed, 'options', options, 'table', 'centres')) r,
        jsonb_to_record(r) c(cluster integer, centre float8[], n bigint, weight float8, radius float8, partition text)
    ORDER BY c.cluster;
END;
COMMENT ON FUNCTION @extschema@.kmeans_centres(
    text, text, integer, integer, integer, float8, text[], text, text, text, text, text, boolean, integer, jsonb) IS
    'the centres of the clusters that kmeans() finds with the same arguments';
