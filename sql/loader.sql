-- The one place that imports the engine. Its paths are written in at install time: anyone can change a setting.
CREATE OR REPLACE FUNCTION pgclust.load() RETURNS void LANGUAGE plpython3u STABLE AS $python$
import os
import sys

paths = @engine_paths@
if GD.get("pgclust paths") != paths:
    # A session that outlives an upgrade must let go of the old engine.
    for name in [name for name in sys.modules if name.partition(".")[0] == "pgclust_engine"]:
        del sys.modules[name]
    sys.path[:] = paths + [path for path in sys.path if path not in paths]
    from pgclust_engine.runtime.signals import signals_blocked

    # The engine brings its own threads, as many as pgclust.threads allows.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    with signals_blocked():
        from pgclust_engine.kernels import cache
        from pgclust_engine.backend import entry
    cache.use_folder(@kernel_cache@)
    GD["pgclust"], GD["pgclust paths"] = entry, paths
$python$;
COMMENT ON FUNCTION pgclust.load IS 'imports the engine into this backend, as GD["pgclust"]';
