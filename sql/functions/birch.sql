CREATE OR REPLACE FUNCTION @extschema@.birch(
    source text, features text, k integer DEFAULT NULL, threshold float8 DEFAULT NULL,
    branching integer DEFAULT NULL, max_entries integer DEFAULT NULL,
    outliers boolean DEFAULT false, refine integer DEFAULT 1,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text, distance float8)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first
    FROM pgclust.labels('birch', pgclust.arguments(
        'source', source, 'features', features, 'k', k, 'threshold', threshold,
        'branching', branching, 'max_entries', max_entries, 'outliers', outliers, 'refine', refine,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'seed', seed, 'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.birch(
    text, text, integer, float8, integer, integer, boolean, integer, text[], text, text, text, text, text, boolean,
    integer, jsonb) IS
    'BIRCH: condenses the rows into a CF-tree, and groups its entries into k clusters';

CREATE OR REPLACE FUNCTION @extschema@.birch_centres(
    source text, features text, k integer DEFAULT NULL, threshold float8 DEFAULT NULL,
    branching integer DEFAULT NULL, max_entries integer DEFAULT NULL,
    outliers boolean DEFAULT false, refine integer DEFAULT 1,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (cluster integer, centre float8[], n bigint, weight float8, radius float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.cluster, c.centre, c.n, c.weight, c.radius, c.partition
    FROM pgclust.records('birch', pgclust.arguments(
        'source', source, 'features', features, 'k', k, 'threshold', threshold,
        'branching', branching, 'max_entries', max_entries, 'outliers', outliers, 'refine', refine,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'seed', seed, 'options', options, 'table', 'centres')) r,
        jsonb_to_record(r) c(cluster integer, centre float8[], n bigint, weight float8, radius float8, partition text)
    ORDER BY c.cluster;
END;
COMMENT ON FUNCTION @extschema@.birch_centres(
    text, text, integer, float8, integer, integer, boolean, integer, text[], text, text, text, text, text, boolean,
    integer, jsonb) IS
    'the centres of the clusters that birch() finds with the same arguments';
