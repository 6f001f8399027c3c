CREATE OR REPLACE FUNCTION @extschema@.denclue(
    source text, features text, sigma float8 DEFAULT NULL, xi float8 DEFAULT NULL,
    influence text DEFAULT 'gaussian', multi_centre boolean DEFAULT NULL, borders boolean DEFAULT true,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    id bigint, cluster integer, kind text, key text, density float8, attractor integer)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first, r.second::integer
    FROM pgclust.labels('denclue', pgclust.arguments(
        'source', source, 'features', features, 'sigma', sigma, 'xi', xi,
        'influence', influence, 'multi_centre', multi_centre, 'borders', borders,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.denclue(
    text, text, float8, float8, text, boolean, boolean, text[], text, text, text, text, text, boolean, jsonb) IS
    'DENCLUE: rows climb to the peaks of a kernel density; peaks below xi are noise';

CREATE OR REPLACE FUNCTION @extschema@.denclue_attractors(
    source text, features text, sigma float8 DEFAULT NULL, xi float8 DEFAULT NULL,
    influence text DEFAULT 'gaussian', multi_centre boolean DEFAULT NULL, borders boolean DEFAULT true,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    attractor integer, cluster integer, centre float8[], density float8, n bigint, weight float8,
    sigma float8, xi float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.*
    FROM pgclust.records('denclue', pgclust.arguments(
        'source', source, 'features', features, 'sigma', sigma, 'xi', xi,
        'influence', influence, 'multi_centre', multi_centre, 'borders', borders,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options, 'table', 'attractors')) r,
        jsonb_to_record(r) c(
            attractor integer, cluster integer, centre float8[], density float8, n bigint, weight float8,
            sigma float8, xi float8, partition text)
    ORDER BY c.partition, c.attractor;
END;
COMMENT ON FUNCTION @extschema@.denclue_attractors(
    text, text, float8, float8, text, boolean, boolean, text[], text, text, text, text, text, boolean, jsonb) IS
    'the peaks of the density that denclue() finds with the same arguments';

CREATE OR REPLACE FUNCTION @extschema@.denclue_levels(
    source text, features text, xi float8 DEFAULT NULL, multi_centre boolean DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    level integer, sigma float8, xi float8, attractors integer, multi_centre_clusters integer,
    chosen boolean, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.*
    FROM pgclust.records('denclue', pgclust.arguments(
        'source', source, 'features', features, 'xi', xi, 'multi_centre', multi_centre,
        'influence', 'gaussian', 'borders', true,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options, 'table', 'levels')) r,
        jsonb_to_record(r) c(
            level integer, sigma float8, xi float8, attractors integer, multi_centre_clusters integer,
            chosen boolean, partition text)
    ORDER BY c.partition, c.level;
END;
COMMENT ON FUNCTION @extschema@.denclue_levels(
    text, text, float8, boolean, text[], text, text, text, text, text, boolean, jsonb) IS
    'the number of attractors as sigma grows, and the sigma that denclue() chooses';

CREATE OR REPLACE FUNCTION @extschema@.denclue_hierarchy(
    source text, features text, xi float8 DEFAULT NULL,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, metric text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    options jsonb DEFAULT '{}')
RETURNS TABLE (
    level integer, sigma float8, attractor integer, parent integer, centre float8[], density float8,
    weight float8, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.*
    FROM pgclust.records('denclue', pgclust.arguments(
        'source', source, 'features', features, 'xi', xi, 'influence', 'gaussian', 'borders', true,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'metric', metric, 'missing', missing,
        'partition_by', partition_by, 'weight_column', weight_column, 'standardize', standardize,
        'options', options, 'table', 'hierarchy')) r,
        jsonb_to_record(r) c(
            level integer, sigma float8, attractor integer, parent integer, centre float8[], density float8,
            weight float8, partition text)
    ORDER BY c.partition, c.level, c.attractor;
END;
COMMENT ON FUNCTION @extschema@.denclue_hierarchy(
    text, text, float8, text[], text, text, text, text, text, boolean, jsonb) IS
    'the tree in which attractors merge as sigma grows';
