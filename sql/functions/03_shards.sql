-- IMMUTABLE, because postgres_fdw ships no other function. The result does depend on the arguments alone.
CREATE OR REPLACE FUNCTION pgclust.tile_step(message bytea, columns bytea[]) RETURNS bytea
LANGUAGE plpython3u IMMUTABLE SET search_path = pg_catalog, pg_temp
AS $$@call shard_steps.dbscan.tile_step(message, columns)@$$;
COMMENT ON FUNCTION pgclust.tile_step IS 'runs on a shard: finds a tile''s boundary rows, or clusters the tile';

CREATE OR REPLACE FUNCTION pgclust.birch_step(message bytea, columns bytea[]) RETURNS bytea
LANGUAGE plpython3u IMMUTABLE SET search_path = pg_catalog, pg_temp
AS $$@call shard_steps.birch.birch_step(message, columns)@$$;
COMMENT ON FUNCTION pgclust.birch_step IS 'runs on a shard: one pass of birch() over a range of its rows';
