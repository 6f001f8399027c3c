-- A schema of this name that someone else made could hold their objects, so it must be new or the chosen one.
DO $$
BEGIN
    IF '@extschema@' <> 'pgclust' THEN
        CREATE SCHEMA pgclust;
    END IF;
END
$$;
COMMENT ON SCHEMA pgclust IS 'internals of the pgclust extension';
GRANT USAGE ON SCHEMA pgclust TO PUBLIC;

CREATE TABLE pgclust.ceilings (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    max_memory bigint CHECK (max_memory > 0),
    threads integer CHECK (threads > 0)
);
COMMENT ON TABLE pgclust.ceilings IS 'the most that any role gets of pgclust.max_memory (bytes) and pgclust.threads';
GRANT SELECT ON pgclust.ceilings TO PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('pgclust.ceilings', '');

-- Grants do not bind members of pg_write_all_data, and row-level security would stop other roles' dumps.
CREATE FUNCTION pgclust.require_owner() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = TG_RELID), 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %I', TG_TABLE_NAME);
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION pgclust.require_owner IS 'refuses a write by any role but the table''s owner';
CREATE TRIGGER only_the_owner BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON pgclust.ceilings
EXECUTE FUNCTION pgclust.require_owner();

-- Arrays cross between SQL and NumPy as their stored bytes. byteasend only copies its argument, so under other
-- signatures it changes a value's type for free. Reading an array as bytes is always safe.
CREATE FUNCTION pgclust.bytes(anyarray) RETURNS bytea LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteasend';
COMMENT ON FUNCTION pgclust.bytes IS 'the stored bytes of an array';

-- The other way is safe only for the header that PostgreSQL itself gives an array of that size.
CREATE FUNCTION pgclust.is_packed(packed bytea, zero anyelement) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN length(packed) > 20 AND length(packed) % 8 = 4
                THEN substr(packed, 1, 20) = substr(pgclust.bytes(array_fill(zero, ARRAY[length(packed) / 8 - 2])), 1, 20)
                ELSE false END
$$;
COMMENT ON FUNCTION pgclust.is_packed IS 'whether bytes are a flat array of an 8-byte type, without NULLs';

CREATE DOMAIN pgclust.packed_bigints AS bytea CHECK (pgclust.is_packed(VALUE, 0::bigint));
COMMENT ON DOMAIN pgclust.packed_bigints IS 'the stored bytes of a bigint[]';
CREATE DOMAIN pgclust.packed_floats AS bytea CHECK (pgclust.is_packed(VALUE, 0::float8));
COMMENT ON DOMAIN pgclust.packed_floats IS 'the stored bytes of a float8[]';

-- The checksum is verified whenever bytes become a cftree, so cf_predict can know a tree by its first bytes.
-- The engine checks the content each time that it reads one.
CREATE FUNCTION pgclust.cf_is_sealed(tree bytea) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF substr(tree, 1, 36) <> 'PGCF'::bytea || sha256(substr(tree, 37)) THEN
        RAISE invalid_binary_representation USING MESSAGE = 'value is not a valid CF-tree',
            DETAIL = CASE substr(tree, 1, 4) WHEN 'PGCF' THEN 'Its checksum is wrong.'
                                             ELSE 'It does not start like one.' END;
    END IF;
    RETURN true;
END
$$;
COMMENT ON FUNCTION pgclust.cf_is_sealed IS 'true, or an error if the bytes do not match their CF-tree checksum';

CREATE DOMAIN @extschema@.cftree AS bytea CHECK (pgclust.cf_is_sealed(VALUE));
COMMENT ON DOMAIN @extschema@.cftree IS 'a summary of points, from cf_tree() or cf_merge()';

-- Raising from a check costs a row next to nothing, and spares the error PL/Python's prefix and traceback.
CREATE FUNCTION pgclust.cf_raise() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pgclust.fail(pgclust.cf_failure());
END
$$;
COMMENT ON FUNCTION pgclust.cf_raise IS 'raises the error that a CF-tree function has just met';

CREATE DOMAIN pgclust.cf_outcome AS bigint CHECK (CASE WHEN VALUE = -1 THEN pgclust.cf_raise() END);
COMMENT ON DOMAIN pgclust.cf_outcome IS 'a handle or an entry; -1 raises the pending error';
