-- The ways into the engine. Those that only read are STABLE, so that a call has one snapshot.
-- Where a body is a call of a function in pgclust_engine.backend, the installer writes it out from sql/call.in.

CREATE OR REPLACE FUNCTION pgclust.label_batches(task text, arguments jsonb, caller_path text)
RETURNS TABLE (ids pgclust.packed_bigints, codes pgclust.packed_bigints, keys text, separator text,
               first pgclust.packed_floats, second pgclust.packed_floats, third pgclust.packed_floats, notes json,
               failure jsonb)
LANGUAGE plpython3u STABLE ROWS 1
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_tidscan = on
AS $$@call entry.label_batches(task, arguments, caller_path)@$$;
COMMENT ON FUNCTION pgclust.label_batches IS 'runs a task that labels rows, and returns them packed';

CREATE OR REPLACE FUNCTION pgclust.record_rows(task text, arguments jsonb, caller_path text)
RETURNS TABLE (fields jsonb, failure jsonb)
LANGUAGE plpython3u STABLE ROWS 100
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_tidscan = on
AS $$@call entry.record_rows(task, arguments, caller_path)@$$;
COMMENT ON FUNCTION pgclust.record_rows IS 'runs a task that returns a table of its own';

CREATE OR REPLACE FUNCTION pgclust.write(task text, arguments jsonb, caller_path text)
RETURNS TABLE (fields jsonb, failure jsonb)
LANGUAGE plpython3u VOLATILE ROWS 1
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_tidscan = on
AS $$@call entry.record_rows(task, arguments, caller_path)@$$;
COMMENT ON FUNCTION pgclust.write IS 'runs a task that writes to the caller''s tables, and returns its summary';

CREATE OR REPLACE FUNCTION pgclust.resume() RETURNS void
LANGUAGE plpython3u STABLE SET search_path = pg_catalog, pg_temp AS $$
if "pgclust" in GD:
    GD["pgclust"].resume()
$$;
COMMENT ON FUNCTION pgclust.resume IS 'lets the running call read under the caller''s search_path';

CREATE OR REPLACE FUNCTION pgclust.resume_volatile() RETURNS void
LANGUAGE plpython3u VOLATILE SET search_path = pg_catalog, pg_temp AS $$
if "pgclust" in GD:
    GD["pgclust"].resume()
$$;
COMMENT ON FUNCTION pgclust.resume_volatile IS 'lets the running call write';

-- This and the functions on top of it are inlined, so no row is stored on its way to the caller's query.
CREATE OR REPLACE FUNCTION pgclust.records(task text, arguments jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.fields FROM pgclust.record_rows(task, pgclust.checked_arguments(arguments),
    current_setting('search_path')) r
    WHERE pgclust.fail(r.failure) IS NOT TRUE;
END;
COMMENT ON FUNCTION pgclust.records IS 'the rows of a task, for jsonb_to_record()';

CREATE OR REPLACE FUNCTION pgclust.diagnose_rows() RETURNS TABLE (fields jsonb, failure jsonb)
LANGUAGE plpython3u STABLE SET search_path = pg_catalog, pg_temp
AS $$@call diagnose.diagnose()@$$;
COMMENT ON FUNCTION pgclust.diagnose_rows IS 'the result of diagnose(), or its error';

CREATE OR REPLACE FUNCTION pgclust.diagnose() RETURNS jsonb LANGUAGE sql STABLE
RETURN (SELECT r.fields FROM pgclust.diagnose_rows() r WHERE pgclust.fail(r.failure) IS NOT TRUE);
COMMENT ON FUNCTION pgclust.diagnose IS 'the Python, the libraries and the kernel cache that this backend uses';

CREATE OR REPLACE FUNCTION pgclust.set_ceilings(max_memory text DEFAULT NULL, threads integer DEFAULT NULL)
RETURNS void LANGUAGE sql BEGIN ATOMIC
    INSERT INTO pgclust.ceilings VALUES (true, pg_size_bytes(max_memory), threads)
    ON CONFLICT (only_row) DO UPDATE SET max_memory = excluded.max_memory, threads = excluded.threads;
END;
COMMENT ON FUNCTION pgclust.set_ceilings IS
    'for the extension''s owner: the most memory and threads of any call; NULL is half the memory, and the cores';
