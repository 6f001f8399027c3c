CREATE OR REPLACE FUNCTION @extschema@.som(
    source text, features text, width integer DEFAULT NULL, height integer DEFAULT NULL, k integer DEFAULT NULL,
    epochs integer DEFAULT 30, radius float8 DEFAULT 0.3,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text, unit integer, distance float8)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first::integer, r.second
    FROM pgclust.labels('som', pgclust.arguments(
        'source', source, 'features', features, 'width', width, 'height', height, 'k', k, 'epochs', epochs,
        'radius', radius,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize, 'seed', seed,
        'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.som(
    text, text, integer, integer, integer, integer, float8, text[], text, text, text, text, text, boolean, integer,
    jsonb) IS
    'a self-organizing map: a line or grid of units fitted to the rows; each unit, or each of k groups, is a cluster';

CREATE OR REPLACE FUNCTION @extschema@.som_units(
    source text, features text, width integer DEFAULT NULL, height integer DEFAULT NULL, k integer DEFAULT NULL,
    epochs integer DEFAULT 30, radius float8 DEFAULT 0.3,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (
    unit integer, cluster integer, grid_x integer, grid_y integer, centre float8[], n bigint, weight float8,
    spacing float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.*
    FROM pgclust.records('som', pgclust.arguments(
        'source', source, 'features', features, 'width', width, 'height', height, 'k', k, 'epochs', epochs,
        'radius', radius,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize, 'seed', seed,
        'options', options, 'table', 'units')) r,
        jsonb_to_record(r) c(
            unit integer, cluster integer, grid_x integer, grid_y integer, centre float8[], n bigint,
            weight float8, spacing float8, partition text)
    ORDER BY c.partition, c.unit;
END;
COMMENT ON FUNCTION @extschema@.som_units(
    text, text, integer, integer, integer, integer, float8, text[], text, text, text, text, text, boolean, integer,
    jsonb) IS
    'the units of the map that som() fits with the same arguments';

CREATE OR REPLACE FUNCTION @extschema@.som_edges(
    source text, features text, width integer DEFAULT NULL, height integer DEFAULT NULL, k integer DEFAULT NULL,
    epochs integer DEFAULT 30, radius float8 DEFAULT 0.3,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (
    unit_a integer, unit_b integer, length float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.*
    FROM pgclust.records('som', pgclust.arguments(
        'source', source, 'features', features, 'width', width, 'height', height, 'k', k, 'epochs', epochs,
        'radius', radius,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize, 'seed', seed,
        'options', options, 'table', 'edges')) r,
        jsonb_to_record(r) c(
            unit_a integer, unit_b integer, length float8, partition text)
    ORDER BY c.partition, c.unit_a, c.unit_b;
END;
COMMENT ON FUNCTION @extschema@.som_edges(
    text, text, integer, integer, integer, integer, float8, text[], text, text, text, text, text, boolean, integer,
    jsonb) IS
    'the pairs of adjacent units of the map that som() fits with the same arguments';
