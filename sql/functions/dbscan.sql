CREATE OR REPLACE FUNCTION @extschema@.dbscan_join(
    source text, pairs text, min_points integer DEFAULT NULL, borders boolean DEFAULT true,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key
    FROM pgclust.labels('dbscan_join', pgclust.arguments(
        'source', source, 'pairs', pairs, 'min_points', min_points, 'borders', borders,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.dbscan_join(text, text, integer, boolean, text[], text, text, text, text, jsonb) IS
    'DBSCAN where a query of id pairs says which rows are neighbours';
