CREATE OR REPLACE FUNCTION @extschema@.clique(
    source text, features text, intervals integer DEFAULT NULL, density float8 DEFAULT NULL,
    min_dimensions integer DEFAULT 1, max_dimensions integer DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text, dimensions integer)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first::integer
    FROM pgclust.labels('clique', pgclust.arguments(
        'source', source, 'features', features, 'intervals', intervals, 'density', density,
        'min_dimensions', min_dimensions, 'max_dimensions', max_dimensions,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.clique(
    text, text, integer, float8, integer, integer, text[], text, text, text, text, jsonb) IS
    'CLIQUE: clusters in subspaces of the features; a row is returned once for each cluster that it is in';

CREATE OR REPLACE FUNCTION @extschema@.clique_clusters(
    source text, features text, intervals integer DEFAULT NULL, density float8 DEFAULT NULL,
    min_dimensions integer DEFAULT 1, max_dimensions integer DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, options jsonb DEFAULT '{}')
RETURNS TABLE (
    cluster integer, dimensions integer, subspace text[], n bigint, weight float8, units integer, description text,
    intervals integer, density float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.cluster, c.dimensions, c.subspace, c.n, c.weight, c.units, c.description, c.intervals, c.density,
           c.partition
    FROM pgclust.records('clique', pgclust.arguments(
        'source', source, 'features', features, 'intervals', intervals, 'density', density,
        'min_dimensions', min_dimensions, 'max_dimensions', max_dimensions,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'options', options, 'table', 'clusters')) r,
        jsonb_to_record(r) c(
            cluster integer, dimensions integer, subspace text[], n bigint, weight float8, units integer,
            description text, intervals integer, density float8, partition text)
    ORDER BY c.cluster;
END;
COMMENT ON FUNCTION @extschema@.clique_clusters(
    text, text, integer, float8, integer, integer, text[], text, text, text, text, jsonb) IS
    'the clusters that clique() finds with the same arguments, each described by a WHERE clause';
