CREATE OR REPLACE FUNCTION @extschema@.sting(
    source text, features text, eps float8 DEFAULT NULL, min_points float8 DEFAULT NULL, cell_size float8 DEFAULT NULL,
    min_cells integer DEFAULT 1,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key
    FROM pgclust.labels('sting', pgclust.arguments(
        'source', source, 'features', features, 'eps', eps, 'min_points', min_points, 'cell_size', cell_size,
        'min_cells', min_cells,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.sting(
    text, text, float8, float8, float8, integer, text[], text, text, text, text, boolean, jsonb) IS
    'STING: dense regions, found from the top of a hierarchy of cells';

CREATE OR REPLACE FUNCTION @extschema@.sting_cells(
    source text, features text, eps float8 DEFAULT NULL, min_points float8 DEFAULT NULL, cell_size float8 DEFAULT NULL,
    min_cells integer DEFAULT 1,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    level integer, cell bigint, parent bigint, lower float8[], upper float8[], n bigint, weight float8, mean float8[],
    deviation float8[], minimum float8[], maximum float8[], distribution text[], examined boolean, relevant boolean,
    cluster integer, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.level, c.cell, nullif(c.parent, -1), c.lower, c.upper, c.n, c.weight, c.mean, c.deviation, c.minimum,
           c.maximum, c.distribution, c.examined, c.relevant, c.cluster, c.partition
    FROM pgclust.records('sting', pgclust.arguments(
        'source', source, 'features', features, 'eps', eps, 'min_points', min_points, 'cell_size', cell_size,
        'min_cells', min_cells,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'options', options, 'table', 'cells')) r,
        jsonb_to_record(r) c(
            level integer, cell bigint, parent bigint, lower float8[], upper float8[], n bigint, weight float8,
            mean float8[], deviation float8[], minimum float8[], maximum float8[], distribution text[],
            examined boolean, relevant boolean, cluster integer, partition text);
END;
COMMENT ON FUNCTION @extschema@.sting_cells(
    text, text, float8, float8, float8, integer, text[], text, text, text, text, boolean, jsonb) IS
    'the hierarchy of cells that sting() searches with the same arguments, and their statistics';

CREATE OR REPLACE FUNCTION @extschema@.sting_regions(
    source text, features text, eps float8 DEFAULT NULL, min_points float8 DEFAULT NULL, cell_size float8 DEFAULT NULL,
    min_cells integer DEFAULT 1,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    cluster integer, cells bigint, n bigint, weight float8, lower float8[], upper float8[], eps float8,
    min_points float8, cell_size float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.cluster, c.cells, c.n, c.weight, c.lower, c.upper, c.eps, c.min_points, c.cell_size, c.partition
    FROM pgclust.records('sting', pgclust.arguments(
        'source', source, 'features', features, 'eps', eps, 'min_points', min_points, 'cell_size', cell_size,
        'min_cells', min_cells,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'options', options, 'table', 'regions')) r,
        jsonb_to_record(r) c(
            cluster integer, cells bigint, n bigint, weight float8, lower float8[], upper float8[], eps float8,
            min_points float8, cell_size float8, partition text)
    ORDER BY c.cluster;
END;
COMMENT ON FUNCTION @extschema@.sting_regions(
    text, text, float8, float8, float8, integer, text[], text, text, text, text, boolean, jsonb) IS
    'the dense regions that sting() finds with the same arguments';
