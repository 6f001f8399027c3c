CREATE OR REPLACE FUNCTION @extschema@.wavecluster(
    source text, features text, cell_size float8 DEFAULT NULL, threshold float8 DEFAULT NULL,
    wavelet text DEFAULT 'haar', level integer DEFAULT 1,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key
    FROM pgclust.labels('wavecluster', pgclust.arguments(
        'source', source, 'features', features, 'cell_size', cell_size, 'threshold', threshold, 'wavelet', wavelet,
        'level', level,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.wavecluster(
    text, text, float8, float8, text, integer, text[], text, text, text, text, boolean, jsonb) IS
    'WaveCluster: connected dense cells in the wavelet transform of a grid';

CREATE OR REPLACE FUNCTION @extschema@.wavecluster_levels(
    source text, features text, cell_size float8 DEFAULT NULL, threshold float8 DEFAULT NULL,
    wavelet text DEFAULT 'haar', level integer DEFAULT 1,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    level integer, component integer, parent integer, cluster integer, cells bigint, n bigint, weight float8,
    lower float8[], upper float8[], cell_size float8, threshold float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.level, c.component, nullif(c.parent, -1), c.cluster, c.cells, c.n, c.weight, c.lower, c.upper, c.cell_size,
           c.threshold, c.partition
    FROM pgclust.records('wavecluster', pgclust.arguments(
        'source', source, 'features', features, 'cell_size', cell_size, 'threshold', threshold, 'wavelet', wavelet,
        'level', level,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'options', options, 'table', 'levels')) r,
        jsonb_to_record(r) c(
            level integer, component integer, parent integer, cluster integer, cells bigint, n bigint, weight float8,
            lower float8[], upper float8[], cell_size float8, threshold float8, partition text);
END;
COMMENT ON FUNCTION @extschema@.wavecluster_levels(
    text, text, float8, float8, text, integer, text[], text, text, text, text, boolean, jsonb) IS
    'the connected components at every level of the transform that wavecluster() uses';

CREATE OR REPLACE FUNCTION @extschema@.wavecluster_cells(
    source text, features text, cell_size float8 DEFAULT NULL, threshold float8 DEFAULT NULL,
    wavelet text DEFAULT 'haar', level integer DEFAULT 1,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    cell bigint[], value float8, cluster integer, lower float8[], upper float8[], partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.cell, c.value, c.cluster, c.lower, c.upper, c.partition
    FROM pgclust.records('wavecluster', pgclust.arguments(
        'source', source, 'features', features, 'cell_size', cell_size, 'threshold', threshold, 'wavelet', wavelet,
        'level', level,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'options', options, 'table', 'cells')) r,
        jsonb_to_record(r) c(
            cell bigint[], value float8, cluster integer, lower float8[], upper float8[], partition text);
END;
COMMENT ON FUNCTION @extschema@.wavecluster_cells(
    text, text, float8, float8, text, integer, text[], text, text, text, text, boolean, jsonb) IS
    'the wavelet coefficients that wavecluster() clusters with the same arguments';
