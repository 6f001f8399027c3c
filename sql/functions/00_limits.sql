-- Limits on the size of arguments. They are checked in SQL, because PL/Python converts an argument whole, deaf to a
-- cancel, before the engine sees it.

CREATE OR REPLACE FUNCTION pgclust.too_large(what text, size integer, most integer, unit text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE program_limit_exceeded
    USING MESSAGE = format('%s has %s %s, more than the limit of %s', what, size, unit, most);
END
$$;
COMMENT ON FUNCTION pgclust.too_large IS 'raises the error for an argument past its limit';

CREATE OR REPLACE FUNCTION pgclust.checked_list(list anyarray, name text) RETURNS anyarray
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF cardinality(list) > 65535 THEN
        PERFORM pgclust.too_large(name, cardinality(list), 65535, 'values');
    END IF;
    RETURN list;
END
$$;
COMMENT ON FUNCTION pgclust.checked_list IS 'an array argument, unless it is too long';

CREATE OR REPLACE FUNCTION pgclust.checked_options(options jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Of a copy, as the value itself may be compressed.
    size integer := pg_column_size(options #> '{}');
    digits integer;
BEGIN
    IF size > 65536 THEN
        PERFORM pgclust.too_large('options', size, 65536, 'bytes');
    ELSIF options <> '{}' THEN
        -- A number such as 1e100000 is short when stored, and long as text.
        SELECT max(length(number::text)) INTO digits FROM (
            SELECT number FROM jsonb_path_query(options, 'strict $.** ? (@.type() == "number")') number
            WHERE abs(number::numeric) >= 1e1100 OR scale(number::numeric) > 1100 LIMIT 1) long;
        PERFORM pgclust.too_large('a number in options', digits, 1100, 'digits');
    END IF;
    RETURN options;
END
$$;
COMMENT ON FUNCTION pgclust.checked_options IS 'the argument "options", unless it is too large';

CREATE OR REPLACE FUNCTION pgclust.checked_arguments(arguments jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Options that travel as text have been checked already.
    IF jsonb_typeof(arguments -> 'options') <> 'string' AND arguments -> 'options' <> '{}' THEN
        PERFORM pgclust.checked_options(arguments -> 'options');
    END IF;
    IF pg_column_size(arguments) > 8388608 THEN
        PERFORM pgclust.too_large('the text of the arguments', pg_column_size(arguments), 8388608, 'bytes');
    END IF;
    RETURN arguments;
END
$$;
COMMENT ON FUNCTION pgclust.checked_arguments IS 'all arguments of a call, unless they are too large';

-- One more value than there may be dimensions is a weight.
CREATE OR REPLACE FUNCTION pgclust.checked_point(point float8[]) RETURNS float8[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN cardinality(point) <= 4097 THEN point
            WHEN pgclust.too_large('a point', cardinality(point), 4096, 'dimensions') THEN NULL END;
COMMENT ON FUNCTION pgclust.checked_point IS 'a point of a CF-tree, unless it is too long';
