-- Functions of one point. They run once per row, so they have no SET clause. A polymorphic body cannot be bound when it
-- is created, so every name in one is qualified.

-- A point of any type as bytes, which backend/points/stored.py reads. One that is too long is cut, and refused there.
CREATE OR REPLACE FUNCTION pgclust.point_bytes(point anynonarray) RETURNS bytea LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS 'SELECT pg_catalog.substr(pgclust.bytes(ARRAY[point]), 1, 40020)';
COMMENT ON FUNCTION pgclust.point_bytes(anynonarray) IS 'a point, a geometry, a geography or a vector as bytes';

CREATE OR REPLACE FUNCTION pgclust.point_bytes(point anyarray) RETURNS bytea LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$SELECT coalesce(pg_catalog.substr(pgclust.bytes(point::pg_catalog.float8[]), 1, 40020), '0')$$;
COMMENT ON FUNCTION pgclust.point_bytes(anyarray) IS 'an array of numbers as bytes';

CREATE OR REPLACE FUNCTION pgclust.point_bytes(point float8) RETURNS bytea LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN pgclust.bytes(ARRAY[point]);
COMMENT ON FUNCTION pgclust.point_bytes(float8) IS 'a number as the bytes of a point';

CREATE OR REPLACE FUNCTION pgclust.fit_start(algorithm text, numbers float8[], options jsonb, point_type oid,
                                             arguments bytea)
RETURNS pgclust.outcome LANGUAGE plpython3u STABLE
AS $$@call aggregates.fits.start(algorithm, numbers, options, point_type, arguments)@$$;
COMMENT ON FUNCTION pgclust.fit_start IS 'checks the arguments of a fit at its first row, and returns its handle';

CREATE OR REPLACE FUNCTION pgclust.fit_add(state bytea, arguments bytea)
RETURNS pgclust.outcome LANGUAGE plpython3u STABLE STRICT
AS $$@call aggregates.fits.add(state, arguments)@$$;
COMMENT ON FUNCTION pgclust.fit_add IS 'takes over the points that the state of a fit has gathered';

-- A fit's state holds its handle, the length of the points that follow, a signature, and those points. The signature
-- is that length and the aggregate's arguments, so one comparison tells whether a row is like those before it.
CREATE OR REPLACE FUNCTION pgclust.fit_signature(numbers float8[]) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN pgclust.bytes(numbers);
COMMENT ON FUNCTION pgclust.fit_signature(float8[]) IS 'the length of a point and the arguments of a fit, as bytes';

CREATE OR REPLACE FUNCTION pgclust.fit_signature(numbers float8[], options jsonb) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN pgclust.bytes(numbers) || substr(pgclust.bytes(ARRAY[options]), 1, 70000);
COMMENT ON FUNCTION pgclust.fit_signature(float8[], jsonb) IS 'the same with options';

-- Past 4 kB, copying the state for each row costs more than handing it over.
CREATE OR REPLACE FUNCTION pgclust.fit_has_room(state bytea, signature bytea) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN length(state) < 4000 AND position(signature IN state) = 13;
COMMENT ON FUNCTION pgclust.fit_has_room IS 'whether a point of this signature can be appended to the state of a fit';

CREATE OR REPLACE FUNCTION pgclust.fit_state(handle bigint, signature bytea, point bytea)
RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN int8send(handle) || int4send(length(point)) || signature || point;
COMMENT ON FUNCTION pgclust.fit_state IS 'the state of a fit, with one point';

-- The aggregates call these two directly, which tells them the query that a fit ends with.
CREATE OR REPLACE FUNCTION pgclust.fit_finish(state bytea) RETURNS pgclust.fit LANGUAGE plpython3u STABLE STRICT
AS $$@call aggregates.fits.finish(state, False)@$$;
COMMENT ON FUNCTION pgclust.fit_finish IS 'clusters a group';

CREATE OR REPLACE FUNCTION pgclust.fit_finish_window(state bytea) RETURNS pgclust.fit LANGUAGE plpython3u STABLE STRICT
AS $$@call aggregates.fits.finish(state, True)@$$;
COMMENT ON FUNCTION pgclust.fit_finish_window IS 'clusters a window''s partition';

-- Arguments without names are cheaper to pass. The default cost would have queries compiled by JIT for no gain.
CREATE OR REPLACE FUNCTION pgclust.cluster_in_fit(bigint, bytea)
RETURNS pgclust.outcome LANGUAGE plpython3u STABLE COST 20
AS $$@call aggregates.fit_lookup.cluster_of(*args)@$$;
COMMENT ON FUNCTION pgclust.cluster_in_fit IS 'the cluster of a point in a fit, or -2 for none';

CREATE OR REPLACE FUNCTION pgclust.cluster_in_model(text, bytea, oid)
RETURNS pgclust.outcome LANGUAGE plpython3u STABLE COST 20
AS $$@call points.stored_models.cluster_of(*args)@$$;
COMMENT ON FUNCTION pgclust.cluster_in_model IS 'the cluster that a model gives a point of some type, or -2 for none';

CREATE OR REPLACE FUNCTION pgclust.cluster_number(outcome bigint) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN nullif(outcome::integer, -2);
COMMENT ON FUNCTION pgclust.cluster_number IS 'a cluster, or NULL for -2';

CREATE OR REPLACE FUNCTION @extschema@.cluster_of(fit pgclust.fit, point anyelement) RETURNS integer LANGUAGE sql STABLE
AS 'SELECT pgclust.cluster_number(pgclust.cluster_in_fit(fit, pgclust.point_bytes(point)))';
COMMENT ON FUNCTION @extschema@.cluster_of(pgclust.fit, anyelement) IS
    'the cluster of a point in a fit, such as dbscan_fit(point, eps, min_points) OVER (); NULL for noise';

CREATE OR REPLACE FUNCTION @extschema@.cluster_of(model text, point anyelement) RETURNS integer LANGUAGE sql STABLE
AS 'SELECT pgclust.cluster_number(pgclust.cluster_in_model(
    pg_catalog.substr(model, 1, 1000), pgclust.point_bytes(point), pg_catalog.pg_typeof(point)))';
COMMENT ON FUNCTION @extschema@.cluster_of(text, anyelement) IS
    'the cluster that a stored model gives a point; NULL for noise';
