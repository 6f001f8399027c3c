-- Small pieces that the engine's statements use. Bodies written with RETURN are bound when they are created, so a
-- caller's search_path cannot redirect them, and the planner still inlines them.

-- The check of the domains packed_bigints and packed_floats. A function in SQL would be planned for each call.
CREATE OR REPLACE FUNCTION pgclust.is_packed(packed bytea, zero anyelement) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF length(packed) <= 20 OR length(packed) % 8 <> 4 THEN
        RETURN false;
    END IF;
    RETURN substr(packed, 1, 20) = substr(pgclust.bytes(array_fill(zero, ARRAY[length(packed) / 8 - 2])), 1, 20);
END
$$;

CREATE OR REPLACE FUNCTION pgclust.bigints(pgclust.packed_bigints) RETURNS bigint[]
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteasend';
COMMENT ON FUNCTION pgclust.bigints IS 'checked bytes as a bigint[]';

CREATE OR REPLACE FUNCTION pgclust.floats(pgclust.packed_floats) RETURNS float8[]
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteasend';
COMMENT ON FUNCTION pgclust.floats IS 'checked bytes as a float8[]';

CREATE OR REPLACE FUNCTION pgclust.stored_size(anyarray) RETURNS integer
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteaoctetlen';
COMMENT ON FUNCTION pgclust.stored_size IS 'the length of pgclust.bytes(), found without a copy';

CREATE OR REPLACE FUNCTION pgclust.fail(failure jsonb) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    code text := failure ->> 'sqlstate';
    message text := failure ->> 'message';
    detail text := failure ->> 'detail';
    hint text := failure ->> 'hint';
BEGIN
    -- RAISE refuses a null option.
    IF detail IS NOT NULL AND hint IS NOT NULL THEN
        RAISE USING ERRCODE = code, MESSAGE = message, DETAIL = detail, HINT = hint;
    ELSIF detail IS NOT NULL THEN
        RAISE USING ERRCODE = code, MESSAGE = message, DETAIL = detail;
    ELSIF hint IS NOT NULL THEN
        RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint;
    END IF;
    RAISE USING ERRCODE = code, MESSAGE = message;
END
$$;
COMMENT ON FUNCTION pgclust.fail IS 'raises an error that the engine described';

CREATE OR REPLACE FUNCTION pgclust.notice(message text, detail text, hint text) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    CASE WHEN detail IS NULL AND hint IS NULL THEN RAISE NOTICE USING MESSAGE = message;
         WHEN hint IS NULL THEN RAISE NOTICE USING MESSAGE = message, DETAIL = detail;
         WHEN detail IS NULL THEN RAISE NOTICE USING MESSAGE = message, HINT = hint;
         ELSE RAISE NOTICE USING MESSAGE = message, DETAIL = detail, HINT = hint;
    END CASE;
END
$$;
COMMENT ON FUNCTION pgclust.notice IS 'sends a NOTICE';

CREATE OR REPLACE FUNCTION pgclust.warn(message text, detail text, hint text) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    CASE WHEN detail IS NULL AND hint IS NULL THEN RAISE WARNING USING MESSAGE = message;
         WHEN hint IS NULL THEN RAISE WARNING USING MESSAGE = message, DETAIL = detail;
         WHEN detail IS NULL THEN RAISE WARNING USING MESSAGE = message, HINT = hint;
         ELSE RAISE WARNING USING MESSAGE = message, DETAIL = detail, HINT = hint;
    END CASE;
END
$$;
COMMENT ON FUNCTION pgclust.warn IS 'sends a WARNING';

CREATE OR REPLACE FUNCTION pgclust.debug(message text) RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    RAISE DEBUG '%', message;
END
$$;
COMMENT ON FUNCTION pgclust.debug IS 'sends a message at level debug1';

CREATE OR REPLACE FUNCTION pgclust.call_stack() RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    stack pg_catalog.text;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    RETURN stack;
END
$$;
COMMENT ON FUNCTION pgclust.call_stack IS 'the functions and statements that are running, innermost first';

-- The SET clause undoes set_config() at the end.
CREATE OR REPLACE FUNCTION pgclust.relation_oid(name text, caller_path text) RETURNS oid
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    caller_path := pg_catalog.set_config('search_path', caller_path, true);
    RETURN pg_catalog.to_regclass(name)::pg_catalog.oid;
END
$$;
COMMENT ON FUNCTION pgclust.relation_oid IS 'the relation that a name means under a search_path, or NULL';

CREATE OR REPLACE FUNCTION pgclust.fetch(portal text, row_count integer) RETURNS SETOF record
LANGUAGE plpgsql STRICT AS $$
BEGIN
    RETURN QUERY EXECUTE pg_catalog.format('FETCH %s FROM %I', row_count, portal);
END
$$;
COMMENT ON FUNCTION pgclust.fetch IS 'the next rows of a cursor, so that SQL can aggregate them';

-- The statement CLOSE is refused while a materialized view is filled.
CREATE OR REPLACE FUNCTION pgclust.close_cursor(name text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    portal pg_catalog.refcursor := name;
BEGIN
    CLOSE portal;
END
$$;
COMMENT ON FUNCTION pgclust.close_cursor IS 'closes a cursor';

CREATE OR REPLACE FUNCTION pgclust.arguments(VARIADIC "any") RETURNS jsonb
LANGUAGE internal STABLE SET extra_float_digits = 3 SET IntervalStyle = postgres AS 'jsonb_build_object';
COMMENT ON FUNCTION pgclust.arguments IS 'names and values as JSON, with every digit';

CREATE OR REPLACE FUNCTION pgclust.key_text(value anyelement) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE
SET DateStyle = 'ISO, YMD' SET TimeZone = 'UTC' SET IntervalStyle = postgres SET bytea_output = hex
SET extra_float_digits = 3 AS 'SELECT value::pg_catalog.text';
COMMENT ON FUNCTION pgclust.key_text IS 'a key as text that no setting changes';

CREATE OR REPLACE FUNCTION pgclust.key_array(VARIADIC "any") RETURNS jsonb
LANGUAGE internal STABLE PARALLEL SAFE
SET DateStyle = 'ISO, YMD' SET TimeZone = 'UTC' SET IntervalStyle = postgres SET bytea_output = hex
SET extra_float_digits = 3 AS 'jsonb_build_array';
COMMENT ON FUNCTION pgclust.key_array IS 'a key of several columns as JSON that no setting changes';
