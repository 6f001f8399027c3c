CREATE OR REPLACE FUNCTION @extschema@.optics(
    source text, features text, min_points integer DEFAULT NULL, max_eps float8 DEFAULT NULL,
    eps float8 DEFAULT NULL, xi float8 DEFAULT NULL, min_cluster_size integer DEFAULT NULL,
    borders boolean DEFAULT true,
    time_column text DEFAULT NULL, time_eps interval DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text,
               visit_order bigint, reachability float8, core_distance float8)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first::bigint, r.second, r.third
    FROM pgclust.labels('optics', pgclust.arguments(
        'source', source, 'features', features, 'min_points', min_points, 'max_eps', max_eps,
        'eps', eps, 'xi', xi, 'min_cluster_size', min_cluster_size, 'borders', borders,
        'time_column', time_column, 'time_eps', time_eps,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.optics(
    text, text, integer, float8, float8, float8, integer, boolean, text, interval, text[], text, text, text, text, text,
    boolean, jsonb) IS
    'OPTICS: the reachability plot of the rows, with clusters from its valleys (xi) or from a cut at eps';
