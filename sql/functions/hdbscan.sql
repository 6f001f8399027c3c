CREATE OR REPLACE FUNCTION @extschema@.hdbscan(
    source text, features text, min_cluster_size integer DEFAULT NULL, min_points integer DEFAULT NULL,
    selection text DEFAULT 'eom', allow_single_cluster boolean DEFAULT false,
    max_eps float8 DEFAULT NULL, eps float8 DEFAULT NULL,
    time_column text DEFAULT NULL, time_eps interval DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text,
               probability float8, outlier_score float8, core_distance float8)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first, r.second, r.third
    FROM pgclust.labels('hdbscan', pgclust.arguments(
        'source', source, 'features', features, 'min_cluster_size', min_cluster_size, 'min_points', min_points,
        'selection', selection, 'allow_single_cluster', allow_single_cluster, 'max_eps', max_eps, 'eps', eps,
        'time_column', time_column, 'time_eps', time_eps,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.hdbscan(
    text, text, integer, integer, text, boolean, float8, float8, text, interval, text[], text, text, text, text, text,
    boolean, jsonb) IS
    'HDBSCAN*: the most stable clusters of at least min_cluster_size rows, at whatever density each has';

CREATE OR REPLACE FUNCTION @extschema@.hdbscan_tree(
    source text, features text, min_cluster_size integer DEFAULT NULL, min_points integer DEFAULT NULL,
    selection text DEFAULT 'eom', allow_single_cluster boolean DEFAULT false,
    max_eps float8 DEFAULT NULL, eps float8 DEFAULT NULL,
    time_column text DEFAULT NULL, time_eps interval DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (node integer, parent integer, id bigint, key text, distance float8, size float8, stability float8,
               selected boolean, cluster integer, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT t.node, t.parent, t.row_id, t.row_key, t.distance, t.size, t.stability, t.selected, t.cluster, t.partition
    FROM pgclust.records('hdbscan', pgclust.arguments(
        'table', 'tree', 'ids', true,
        'source', source, 'features', features, 'min_cluster_size', min_cluster_size, 'min_points', min_points,
        'selection', selection, 'allow_single_cluster', allow_single_cluster, 'max_eps', max_eps, 'eps', eps,
        'time_column', time_column, 'time_eps', time_eps,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options)) r,
        jsonb_to_record(r) t(node integer, parent integer, row_id bigint, row_key text, distance float8,
                             size float8, stability float8, selected boolean, cluster integer, partition text);
END;
COMMENT ON FUNCTION @extschema@.hdbscan_tree(
    text, text, integer, integer, text, boolean, float8, float8, text, interval, text[], text, text, text, text, text,
    boolean, jsonb) IS
    'the condensed tree of hdbscan(): a row for each cluster and for each source row';
