-- Telling the planner how many rows a call returns, so that a join to the result gets the right method.
--
-- Only C code could ask the engine for the planner. So a function's result is followed, by UNION ALL, by a query that
-- returns nothing, but seems to return a row for each of the source's: pgclust.no_rows(), with
-- pgclust.series(1, pgclust.expected_rows(...)) in its select list. The planner evaluates those arguments; the executor
-- never gets to them. A condition on the result is applied to the one row that no_rows() claims, and cannot shrink it.
-- That is as it should be: nothing is known about clusters, and the planner would guess 1 in 200 for kind = 'core'.

CREATE OR REPLACE FUNCTION pgclust.no_rows() RETURNS SETOF record LANGUAGE plpgsql STABLE ROWS 1 AS 'BEGIN END';
COMMENT ON FUNCTION pgclust.no_rows IS 'no rows of any columns, which the planner takes for one';

CREATE OR REPLACE FUNCTION pgclust.series(bigint, bigint) RETURNS SETOF bigint
LANGUAGE internal IMMUTABLE STRICT ROWS 100000 SUPPORT generate_series_int8_support AS 'generate_series_int8';
COMMENT ON FUNCTION pgclust.series IS 'generate_series, which the planner takes to be long if it cannot know its end';

CREATE OR REPLACE FUNCTION pgclust.plan_source(arguments jsonb, caller_path text)
RETURNS TABLE (planned bigint, failure jsonb)
LANGUAGE plpython3u STABLE ROWS 1 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$@call estimates.plan_source(arguments, caller_path)@$$;
COMMENT ON FUNCTION pgclust.plan_source IS 'the rows that EXPLAIN gives a source, or NULL if it cannot be planned';

CREATE OR REPLACE FUNCTION pgclust.plain_name(source text) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts text[];
BEGIN
    IF octet_length(source) <= 140
       AND source ~ '^([A-Za-z_][A-Za-z0-9_]*|"[^"]+")([.]([A-Za-z_][A-Za-z0-9_]*|"[^"]+"))?$' THEN
        parts := parse_ident(source);
        IF cardinality(parts) = 1 OR has_schema_privilege(to_regnamespace(quote_ident(parts[1])), 'USAGE') THEN
            RETURN source;
        END IF;
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION pgclust.plain_name IS 'a source if it is a name for which to_regclass surely raises no error';

CREATE OR REPLACE FUNCTION pgclust.expected_rows(
    source text, named regclass, params text[], options jsonb, caller_path text)
RETURNS bigint LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A source that is thought to have a row or two may have many, and then a nested loop takes quadratic time.
    fewest CONSTANT bigint := 1000;
    types jsonb;
    planned bigint;
BEGIN
    -- For a table of a few pages, asking the engine would take longer than any join.
    IF (SELECT pg_relation_size(oid) <= 262144 FROM pg_class
        WHERE oid = named AND relkind IN ('r', 'm') AND NOT relhassubclass) THEN
        RETURN fewest;
    END IF;
    types := jsonb_path_query_array(options, '$.param_types[*] ? (@.type() == "string" || @ == null)');
    -- The call itself refuses arguments that are too large.
    IF octet_length(source)::bigint + coalesce(pg_column_size(types), 0)
       + coalesce(octet_length(pgclust.bytes(params)) + 8::bigint * cardinality(params), 0) <= 1048576 THEN
        SELECT p.planned INTO planned FROM pgclust.plan_source(
            jsonb_build_object('source', source, 'params', params, 'options', jsonb_build_object('param_types', types)),
            caller_path) p
        WHERE pgclust.fail(p.failure) IS NOT TRUE;
    END IF;
    RETURN greatest(coalesce(planned, 100000), fewest);
END
$$;
COMMENT ON FUNCTION pgclust.expected_rows IS 'for the planner: about how many rows a source has';
