CREATE OR REPLACE FUNCTION @extschema@.grid_cluster(
    source text, features text, block_size integer DEFAULT NULL, min_density float8 DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key
    FROM pgclust.labels('grid_cluster', pgclust.arguments(
        'source', source, 'features', features, 'block_size', block_size, 'min_density', min_density,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.grid_cluster(
    text, text, integer, float8, text[], text, text, text, text, boolean, jsonb) IS
    'grid clustering: the blocks of a grid file, merged with their neighbours in order of density';

CREATE OR REPLACE FUNCTION @extschema@.grid_cluster_blocks(
    source text, features text, block_size integer DEFAULT NULL, min_density float8 DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    block integer, n bigint, weight float8, density float8, lower float8[], upper float8[], cluster integer,
    partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.block, c.n, c.weight, c.density, c.lower, c.upper, c.cluster, c.partition
    FROM pgclust.records('grid_cluster', pgclust.arguments(
        'source', source, 'features', features, 'block_size', block_size, 'min_density', min_density,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'options', options, 'table', 'blocks')) r,
        jsonb_to_record(r) c(
            block integer, n bigint, weight float8, density float8, lower float8[], upper float8[], cluster integer,
            partition text);
END;
COMMENT ON FUNCTION @extschema@.grid_cluster_blocks(
    text, text, integer, float8, text[], text, text, text, text, boolean, jsonb) IS
    'the blocks that grid_cluster() merges with the same arguments, the densest first';

CREATE OR REPLACE FUNCTION @extschema@.grid_cluster_merges(
    source text, features text, block_size integer DEFAULT NULL, min_density float8 DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    step integer, block integer, density float8, absorbed integer, absorbed_by integer, absorbed_n bigint, n bigint,
    cluster integer, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.step, c.block, c.density, c.absorbed, c.absorbed_by, c.absorbed_n, c.n, c.cluster, c.partition
    FROM pgclust.records('grid_cluster', pgclust.arguments(
        'source', source, 'features', features, 'block_size', block_size, 'min_density', min_density,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'options', options, 'table', 'merges')) r,
        jsonb_to_record(r) c(
            step integer, block integer, density float8, absorbed integer, absorbed_by integer, absorbed_n bigint,
            n bigint, cluster integer, partition text);
END;
COMMENT ON FUNCTION @extschema@.grid_cluster_merges(
    text, text, integer, float8, text[], text, text, text, text, boolean, jsonb) IS
    'the whole hierarchy of merges behind grid_cluster() with the same arguments';
