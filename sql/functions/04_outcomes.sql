-- A function that runs once per row returns the type pgclust.outcome, whose check calls raise_failure() on -1.

CREATE OR REPLACE FUNCTION pgclust.take_failure() RETURNS jsonb LANGUAGE plpython3u STABLE
AS $$@call outcomes.take_failure()@$$;
COMMENT ON FUNCTION pgclust.take_failure IS 'the error that such a function has just met, for pgclust.fail()';

CREATE OR REPLACE FUNCTION pgclust.raise_failure() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pgclust.fail(pgclust.take_failure());
END
$$;
COMMENT ON FUNCTION pgclust.raise_failure IS 'raises the error that a function of one row has just met';
