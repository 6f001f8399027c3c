-- IMMUTABLE, because postgres_fdw ships no other function. The result does depend on the arguments alone.
CREATE OR REPLACE FUNCTION pgclust.tile_step(message bytea, columns bytea[]) RETURNS bytea
LANGUAGE plpython3u IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
if not SD:
    @load@
    from pgclust_engine.backend.shard_steps.dbscan import tile_step
    SD["call"] = tile_step
return SD["call"](message, columns)
$$;
COMMENT ON FUNCTION pgclust.tile_step IS 'runs on a shard: finds the rim of a tile of its rows, or clusters the tile';

CREATE OR REPLACE FUNCTION pgclust.birch_step(message bytea, columns bytea[]) RETURNS bytea
LANGUAGE plpython3u IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
if not SD:
    @load@
    from pgclust_engine.backend.shard_steps.birch import birch_step
    SD["call"] = birch_step
return SD["call"](message, columns)
$$;
COMMENT ON FUNCTION pgclust.birch_step IS 'runs on a shard: one pass of birch() over a portion of its rows';
