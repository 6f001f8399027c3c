CREATE OR REPLACE FUNCTION @extschema@.neural_gas(
    source text, features text, max_units integer DEFAULT NULL, max_age integer DEFAULT 50,
    signals_per_unit integer DEFAULT 100,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text, unit integer, distance float8)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first::integer, r.second
    FROM pgclust.labels('neural_gas', pgclust.arguments(
        'source', source, 'features', features, 'max_units', max_units, 'max_age', max_age,
        'signals_per_unit', signals_per_unit,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize, 'seed', seed,
        'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.neural_gas(
    text, text, integer, integer, integer, text[], text, text, text, text, text, boolean, integer, jsonb) IS
    'growing neural gas: a network that follows the shape of the rows; each connected part is a cluster';

CREATE OR REPLACE FUNCTION @extschema@.neural_gas_units(
    source text, features text, max_units integer DEFAULT NULL, max_age integer DEFAULT 50,
    signals_per_unit integer DEFAULT 100,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (
    unit integer, cluster integer, centre float8[], n bigint, weight float8, spacing float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.*
    FROM pgclust.records('neural_gas', pgclust.arguments(
        'source', source, 'features', features, 'max_units', max_units, 'max_age', max_age,
        'signals_per_unit', signals_per_unit,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize, 'seed', seed,
        'options', options, 'table', 'units')) r,
        jsonb_to_record(r) c(
            unit integer, cluster integer, centre float8[], n bigint, weight float8, spacing float8,
            partition text)
    ORDER BY c.partition, c.unit;
END;
COMMENT ON FUNCTION @extschema@.neural_gas_units(
    text, text, integer, integer, integer, text[], text, text, text, text, text, boolean, integer, jsonb) IS
    'the units of the network that neural_gas() grows with the same arguments';

CREATE OR REPLACE FUNCTION @extschema@.neural_gas_edges(
    source text, features text, max_units integer DEFAULT NULL, max_age integer DEFAULT 50,
    signals_per_unit integer DEFAULT 100,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (
    unit_a integer, unit_b integer, length float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.*
    FROM pgclust.records('neural_gas', pgclust.arguments(
        'source', source, 'features', features, 'max_units', max_units, 'max_age', max_age,
        'signals_per_unit', signals_per_unit,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize, 'seed', seed,
        'options', options, 'table', 'edges')) r,
        jsonb_to_record(r) c(
            unit_a integer, unit_b integer, length float8, partition text)
    ORDER BY c.partition, c.unit_a, c.unit_b;
END;
COMMENT ON FUNCTION @extschema@.neural_gas_edges(
    text, text, integer, integer, integer, text[], text, text, text, text, text, boolean, integer, jsonb) IS
    'the edges of the network that neural_gas() grows with the same arguments';
