CREATE OR REPLACE FUNCTION @extschema@.gaussian_mixture(
    source text, features text, k integer DEFAULT NULL, covariance text DEFAULT 'full',
    regularization float8 DEFAULT 1e-6, starts integer DEFAULT 1, max_iterations integer DEFAULT 300,
    tolerance float8 DEFAULT 1e-4,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (id bigint, cluster integer, kind text, key text, probability float8, log_density float8)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.id, r.cluster, r.kind, r.key, r.first, r.second
    FROM pgclust.labels('gaussian_mixture', pgclust.arguments(
        'source', source, 'features', features, 'k', k, 'covariance', covariance, 'regularization', regularization,
        'starts', starts, 'max_iterations', max_iterations, 'tolerance', tolerance,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'seed', seed, 'options', options)) r;
END;
COMMENT ON FUNCTION @extschema@.gaussian_mixture(
    text, text, integer, text, float8, integer, integer, float8, text[], text, text, text, text, boolean, integer,
    jsonb) IS
    'a mixture of k Gaussians fitted by EM: each row in its likeliest component, with the probability';

CREATE OR REPLACE FUNCTION @extschema@.gaussian_mixture_components(
    source text, features text, k integer DEFAULT NULL, covariance text DEFAULT 'full',
    regularization float8 DEFAULT 1e-6, starts integer DEFAULT 1, max_iterations integer DEFAULT 300,
    tolerance float8 DEFAULT 1e-4,
    params text[] DEFAULT NULL, id_column text DEFAULT NULL, missing text DEFAULT 'skip',
    partition_by text DEFAULT NULL, weight_column text DEFAULT NULL, standardize boolean DEFAULT false,
    seed integer DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS TABLE (
    cluster integer, share float8, mean float8[], deviation float8[], covariance float8[], n bigint,
    log_likelihood float8, bic float8, iterations integer, partition text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT c.*
    FROM pgclust.records('gaussian_mixture', pgclust.arguments(
        'source', source, 'features', features, 'k', k, 'covariance', covariance, 'regularization', regularization,
        'starts', starts, 'max_iterations', max_iterations, 'tolerance', tolerance,
        'params', pgclust.checked_list(params, 'params'), 'id_column', id_column, 'missing', missing,
        'partition_by', partition_by,
        'weight_column', weight_column, 'standardize', standardize, 'seed', seed, 'options', options,
        'table', 'components')) r,
        jsonb_to_record(r) c(
            cluster integer, share float8, mean float8[], deviation float8[], covariance float8[], n bigint,
            log_likelihood float8, bic float8, iterations integer, partition text)
    ORDER BY c.cluster, c.partition, c.share DESC;
END;
COMMENT ON FUNCTION @extschema@.gaussian_mixture_components(
    text, text, integer, text, float8, integer, integer, float8, text[], text, text, text, text, boolean, integer,
    jsonb) IS
    'the components that gaussian_mixture() fits with the same arguments, with the likelihood and the BIC';
