CREATE OR REPLACE FUNCTION @extschema@.k_distance(
    source text, features text, k integer DEFAULT NULL, sample_size integer DEFAULT NULL, max_eps float8 DEFAULT NULL,
    time_column text DEFAULT NULL, time_eps interval DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (rank bigint, distance float8, id bigint, key text, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.first::bigint, r.second, r.id, r.key, r.note
    FROM pgclust.labels('k_distance', pgclust.arguments(
        'source', source, 'features', features, 'k', k, 'sample_size', sample_size, 'max_eps', max_eps,
        'time_column', time_column, 'time_eps', time_eps,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'seed', seed, 'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.k_distance(
    text, text, integer, integer, float8, text, interval, text[], text, text, text, text, text, boolean, integer, jsonb)
    IS
    'each row''s distance to its k-th nearest other row, largest first; k is min_points - 1';

CREATE OR REPLACE FUNCTION @extschema@.dbscan_sweep(
    source text, features text, eps_values float8[] DEFAULT NULL, min_points integer DEFAULT NULL,
    borders boolean DEFAULT true, time_column text DEFAULT NULL, time_eps interval DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (eps float8, min_points integer, clusters bigint, core_rows bigint, noise_share float8,
               largest_share float8, flags text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.*
    FROM pgclust.records('dbscan_sweep', pgclust.arguments(
        'source', source, 'features', features, 'eps_values', pgclust.checked_list(eps_values, 'eps_values'),
        'min_points', min_points,
        'borders', borders, 'time_column', time_column, 'time_eps', time_eps,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options)) fields,
        jsonb_to_record(fields) r(eps float8, min_points integer, clusters bigint, core_rows bigint,
                                  noise_share float8, largest_share float8, flags text);
END;
COMMENT ON FUNCTION @extschema@.dbscan_sweep(
    text, text, float8[], integer, boolean, text, interval, text[], text, text, text, text, text, boolean, jsonb) IS
    'what dbscan finds at each of several values of eps, with red flags in words';

CREATE OR REPLACE FUNCTION @extschema@.dbscan_suggest(
    source text, features text, min_points integer DEFAULT NULL,
    time_column text DEFAULT NULL, time_eps interval DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (min_points integer, eps float8, eps_low float8, eps_high float8, reason text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.*
    FROM pgclust.records('dbscan_suggest', pgclust.arguments(
        'source', source, 'features', features, 'min_points', min_points,
        'time_column', time_column, 'time_eps', time_eps,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options)) fields,
        jsonb_to_record(fields) r(min_points integer, eps float8, eps_low float8, eps_high float8, reason text);
END;
COMMENT ON FUNCTION @extschema@.dbscan_suggest(
    text, text, integer, text, interval, text[], text, text, text, text, text, boolean, jsonb) IS
    'min_points, eps and a sensible range of eps, with the reason; dbscan without eps uses them';

CREATE OR REPLACE FUNCTION @extschema@.cluster_summary(
    source text, features text, label_column text DEFAULT 'cluster', noise_label text DEFAULT NULL,
    time_column text DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (cluster bigint, label text, kind text, size bigint, weight float8, centroid float8[],
               medoid_id bigint, medoid_key text, mean_distance float8, radius float8,
               extent_low float8[], extent_high float8[],
               first_time timestamptz, last_time timestamptz, time_span interval, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.cluster, r.label, r.kind, r.size, r.weight, r.centroid, r.medoid_id, r.medoid_key,
           r.mean_distance, r.radius, r.extent_low, r.extent_high,
           -- A date or a plain timestamp is read in the session's zone, so that a cast gives it back.
           CASE WHEN r.zoned THEN t.first AT TIME ZONE 'UTC' ELSE t.first::timestamptz END,
           CASE WHEN r.zoned THEN t.last AT TIME ZONE 'UTC' ELSE t.last::timestamptz END,
           t.last - t.first, r.partition
    FROM pgclust.records('cluster_summary', pgclust.arguments(
        'source', source, 'features', features, 'label_column', label_column, 'noise_label', noise_label,
        'time_column', time_column,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options)) fields,
        jsonb_to_record(fields) r(cluster bigint, label text, kind text, size bigint, weight float8,
                                  centroid float8[], medoid_id bigint, medoid_key text, mean_distance float8,
                                  radius float8, extent_low float8[], extent_high float8[],
                                  first_time float8, last_time float8, zoned boolean, partition text),
        LATERAL (SELECT timestamp '2000-01-01' + r.first_time * interval '1 microsecond' AS first,
                        timestamp '2000-01-01' + r.last_time * interval '1 microsecond' AS last) t;
END;
COMMENT ON FUNCTION @extschema@.cluster_summary(
    text, text, text, text, text, text[], text, text, text, text, text, boolean, jsonb) IS
    'size, weight, centroid, medoid, extent and time span of each cluster of a labelled source, and of its noise';

CREATE OR REPLACE FUNCTION @extschema@.cluster_score(
    source text, features text DEFAULT NULL, label_column text DEFAULT 'cluster', truth_column text DEFAULT NULL,
    noise_label text DEFAULT NULL, sample_size integer DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (rows bigint, clusters bigint, noise_share float8, silhouette float8, silhouette_rows bigint,
               adjusted_rand_index float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.*
    FROM pgclust.records('cluster_score', pgclust.arguments(
        'source', source, 'features', features, 'label_column', label_column, 'truth_column', truth_column,
        'noise_label', noise_label, 'sample_size', sample_size,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'seed', seed, 'options', options)) fields,
        jsonb_to_record(fields) r(rows bigint, clusters bigint, noise_share float8, silhouette float8,
                                  silhouette_rows bigint, adjusted_rand_index float8, partition text);
END;
COMMENT ON FUNCTION @extschema@.cluster_score(
    text, text, text, text, text, integer, text[], text, text, text, text, text, boolean, integer, jsonb) IS
    'the silhouette of a labelled source and, against known labels, its adjusted Rand index';
