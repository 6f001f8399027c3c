CREATE OR REPLACE FUNCTION pgclust.blocks() RETURNS SETOF bytea
LANGUAGE plpython3u STABLE SET search_path = pg_catalog, pg_temp AS $$
return GD["pgclust"].offered_blocks() if "pgclust" in GD else ()
$$;
COMMENT ON FUNCTION pgclust.blocks IS 'the blocks of rows that the running call hands to PostgreSQL';

-- STABLE, so that whatever is read for the blocks comes from the call's snapshot.
CREATE OR REPLACE FUNCTION pgclust.open_blocks(name text, sorted boolean) RETURNS void
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    portal refcursor := name;
BEGIN
    IF sorted THEN
        -- A sort of one column does not count its values against work_mem in PostgreSQL 18, and would never spill.
        OPEN portal NO SCROLL FOR SELECT block, true FROM (SELECT pgclust.blocks() AS block) given ORDER BY block;
    ELSE
        OPEN portal SCROLL FOR SELECT block FROM pgclust.blocks() block;
    END IF;
END
$$;
COMMENT ON FUNCTION pgclust.open_blocks IS 'opens a cursor that spills those blocks to disk, and may sort them';
