-- The installer writes a function here for each signature that the engine declares. `pgclust sql` prints them.
@wrappers@
