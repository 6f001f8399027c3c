CREATE OR REPLACE FUNCTION @extschema@.single_linkage(
    source text, features text, distance float8 DEFAULT NULL, k integer DEFAULT NULL,
    min_points integer DEFAULT NULL,
    time_column text DEFAULT NULL, time_eps interval DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text, cut_distance float8)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first
    FROM pgclust.labels('single_linkage', pgclust.arguments(
        'source', source, 'features', features, 'distance', distance, 'k', k, 'min_points', min_points,
        'time_column', time_column, 'time_eps', time_eps,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.single_linkage(
    text, text, float8, integer, integer, text, interval, text[], text, text, text, text, text, boolean, jsonb) IS
    'single linkage, cut at a distance or into k clusters; with min_points, Wishart''s variant';
