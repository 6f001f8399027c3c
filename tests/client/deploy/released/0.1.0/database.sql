SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE EXTENSION IF NOT EXISTS cube WITH SCHEMA public;
COMMENT ON EXTENSION cube IS 'data type for multidimensional cubes';
CREATE EXTENSION IF NOT EXISTS plpython3u WITH SCHEMA pg_catalog;
COMMENT ON EXTENSION plpython3u IS 'PL/Python3U untrusted procedural language';
CREATE EXTENSION IF NOT EXISTS pgclust WITH SCHEMA public;
COMMENT ON EXTENSION pgclust IS 'clustering that runs inside PostgreSQL';
CREATE VIEW public.call_birch AS
 SELECT id,
    cluster,
    kind,
    key,
    distance
   FROM public.birch('public.points'::text, 'x, y'::text, k => 3) birch(id, cluster, kind, key, distance);
CREATE VIEW public.call_birch_centres AS
 SELECT cluster,
    centre,
    n,
    weight,
    radius,
    partition
   FROM public.birch_centres('public.points'::text, 'x, y'::text, k => 3) birch_centres(cluster, centre, n, weight, radius, partition);
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.trees (
    tree public.cftree
);
CREATE VIEW public.call_cf_cluster AS
 SELECT e.entry,
    e.n,
    e.centroid,
    e.radius,
    e.cluster
   FROM public.trees,
    LATERAL public.cf_cluster(trees.tree, 2) e(entry, n, centroid, radius, cluster);
CREATE VIEW public.call_cf_describe AS
 SELECT e.version,
    e.dimensions,
    e.entries,
    e.n,
    e.threshold,
    e.branching,
    e.max_entries
   FROM public.trees,
    LATERAL public.cf_describe(trees.tree) e(version, dimensions, entries, n, threshold, branching, max_entries);
CREATE VIEW public.call_cf_entries AS
 SELECT e.entry,
    e.n,
    e.centroid,
    e.radius
   FROM public.trees,
    LATERAL public.cf_entries(trees.tree) e(entry, n, centroid, radius);
CREATE VIEW public.call_cf_merge AS
 SELECT public.cf_merge(tree) AS cf_merge
   FROM public.trees;
CREATE TABLE public.points (
    id integer NOT NULL,
    x double precision,
    y double precision,
    truth integer
);
CREATE VIEW public.call_cf_predict AS
 SELECT points.id,
    public.cf_predict(trees.tree, ARRAY[points.x, points.y]) AS cf_predict
   FROM public.trees,
    public.points;
CREATE VIEW public.call_cf_tree AS
 SELECT public.cf_tree(ARRAY[x, y] ORDER BY id) AS a,
    public.cf_tree(ARRAY[x, y], (2)::double precision ORDER BY id) AS b,
    public.cf_tree(ARRAY[x, y], (2)::double precision, '{"branching": 4}'::jsonb ORDER BY id) AS c
   FROM public.points
  WHERE (id <= 6);
CREATE VIEW public.call_clarans AS
 SELECT id,
    cluster,
    kind,
    key,
    distance
   FROM public.clarans('public.points'::text, 'x, y'::text, k => 3) clarans(id, cluster, kind, key, distance);
CREATE VIEW public.call_clarans_medoids AS
 SELECT cluster,
    medoid_id,
    medoid_key,
    centre,
    n,
    weight,
    mean_distance,
    partition
   FROM public.clarans_medoids('public.points'::text, 'x, y'::text, k => 3) clarans_medoids(cluster, medoid_id, medoid_key, centre, n, weight, mean_distance, partition);
CREATE VIEW public.call_clique AS
 SELECT id,
    cluster,
    kind,
    key,
    dimensions
   FROM public.clique('public.points'::text, 'x, y'::text) clique(id, cluster, kind, key, dimensions);
CREATE VIEW public.call_clique_clusters AS
 SELECT cluster,
    dimensions,
    subspace,
    n,
    weight,
    units,
    description,
    intervals,
    density,
    partition
   FROM public.clique_clusters('public.points'::text, 'x, y'::text) clique_clusters(cluster, dimensions, subspace, n, weight, units, description, intervals, density, partition);
CREATE VIEW public.call_cluster_fit AS
 SELECT rows,
    clusters
   FROM public.cluster_fit('public.refitted'::text, 'public.points'::text, 'x, y'::text, 'kmeans'::text, '{"k": 3}'::jsonb, true) cluster_fit(rows, clusters, noise, skipped, seconds);
CREATE VIEW public.call_cluster_predict AS
 SELECT id,
    cluster,
    kind,
    key
   FROM public.cluster_predict('public.shop_model'::text, 'public.shops'::text) cluster_predict(id, cluster, kind, key);
CREATE VIEW public.call_cluster_score AS
 SELECT rows,
    clusters,
    noise_share,
    silhouette,
    silhouette_rows,
    adjusted_rand_index,
    partition
   FROM public.cluster_score('public.points'::text, 'x, y'::text, label_column => 'truth'::text) cluster_score(rows, clusters, noise_share, silhouette, silhouette_rows, adjusted_rand_index, partition);
CREATE VIEW public.call_cluster_summary AS
 SELECT cluster,
    label,
    kind,
    size,
    weight,
    centroid,
    medoid_id,
    medoid_key,
    mean_distance,
    radius,
    extent_low,
    extent_high,
    first_time,
    last_time,
    time_span,
    partition
   FROM public.cluster_summary('public.points'::text, 'x, y'::text, label_column => 'truth'::text) cluster_summary(cluster, label, kind, size, weight, centroid, medoid_id, medoid_key, mean_distance, radius, extent_low, extent_high, first_time, last_time, time_span, partition);
CREATE VIEW public.call_cluster_table AS
 SELECT cluster_table.rows,
    cluster_table.clusters,
    cluster_table.noise,
    cluster_table.skipped,
    cluster_table.changed,
    cluster_table.seconds
   FROM public.cluster_table('public.shops'::text, 'x'::text, 'dbscan'::text, '{"eps": 1, "min_points": 2}'::jsonb, kind_column => 'kind'::text, model => 'public.shop_model'::text) cluster_table(rows, clusters, noise, skipped, changed, seconds)
UNION ALL
 SELECT cluster_table.rows,
    cluster_table.clusters,
    cluster_table.noise,
    cluster_table.skipped,
    cluster_table.changed,
    cluster_table.seconds
   FROM public.cluster_table('public.shops'::text, 'x'::text, 'dbscan'::text, '{"eps": 1, "min_points": 2}'::jsonb, kind_column => 'kind'::text, output_table => 'public.shop_labels'::text, model => 'public.shop_labels_model'::text) cluster_table(rows, clusters, noise, skipped, changed, seconds);
CREATE VIEW public.call_dbclasd AS
 SELECT id,
    cluster,
    kind,
    key
   FROM public.dbclasd('public.points'::text, 'x, y'::text) dbclasd(id, cluster, kind, key);
CREATE VIEW public.call_dbclasd_clusters AS
 SELECT cluster,
    n,
    density,
    chi_squared,
    retried,
    partition
   FROM public.dbclasd_clusters('public.points'::text, 'x, y'::text) dbclasd_clusters(cluster, n, density, chi_squared, retried, partition);
CREATE VIEW public.call_dbscan AS
 SELECT id,
    cluster,
    kind,
    key
   FROM public.dbscan('public.points'::text, 'x, y'::text, eps => '1.5'::double precision) dbscan(id, cluster, kind, key);
CREATE VIEW public.call_dbscan_join AS
 SELECT id,
    cluster,
    kind,
    key
   FROM public.dbscan_join('public.points'::text, 'SELECT id, id + 3 FROM public.points WHERE id <= 42'::text, 2) dbscan_join(id, cluster, kind, key);
CREATE VIEW public.call_dbscan_suggest AS
 SELECT min_points,
    eps,
    eps_low,
    eps_high,
    reason
   FROM public.dbscan_suggest('public.points'::text, 'x, y'::text) dbscan_suggest(min_points, eps, eps_low, eps_high, reason);
CREATE VIEW public.call_dbscan_sweep AS
 SELECT eps,
    min_points,
    clusters,
    core_rows,
    noise_share,
    largest_share,
    flags
   FROM public.dbscan_sweep('public.points'::text, 'x, y'::text) dbscan_sweep(eps, min_points, clusters, core_rows, noise_share, largest_share, flags);
CREATE VIEW public.call_denclue AS
 SELECT id,
    cluster,
    kind,
    key,
    density,
    attractor
   FROM public.denclue('public.points'::text, 'x, y'::text, sigma => '1'::double precision) denclue(id, cluster, kind, key, density, attractor);
CREATE VIEW public.call_denclue_attractors AS
 SELECT attractor,
    cluster,
    centre,
    density,
    n,
    weight,
    sigma,
    xi,
    partition
   FROM public.denclue_attractors('public.points'::text, 'x, y'::text, sigma => '1'::double precision) denclue_attractors(attractor, cluster, centre, density, n, weight, sigma, xi, partition);
CREATE VIEW public.call_denclue_hierarchy AS
 SELECT level,
    sigma,
    attractor,
    parent,
    centre,
    density,
    weight,
    partition
   FROM public.denclue_hierarchy('public.points'::text, 'x, y'::text) denclue_hierarchy(level, sigma, attractor, parent, centre, density, weight, partition);
CREATE VIEW public.call_denclue_levels AS
 SELECT level,
    sigma,
    xi,
    attractors,
    multi_centre_clusters,
    chosen,
    partition
   FROM public.denclue_levels('public.points'::text, 'x, y'::text) denclue_levels(level, sigma, xi, attractors, multi_centre_clusters, chosen, partition);
CREATE VIEW public.call_gaussian_mixture AS
 SELECT id,
    cluster,
    kind,
    key,
    probability,
    log_density
   FROM public.gaussian_mixture('public.points'::text, 'x, y'::text, k => 3) gaussian_mixture(id, cluster, kind, key, probability, log_density);
CREATE VIEW public.call_gaussian_mixture_components AS
 SELECT cluster,
    share,
    mean,
    deviation,
    covariance,
    n,
    log_likelihood,
    bic,
    iterations,
    partition
   FROM public.gaussian_mixture_components('public.points'::text, 'x, y'::text, k => 3) gaussian_mixture_components(cluster, share, mean, deviation, covariance, n, log_likelihood, bic, iterations, partition);
CREATE VIEW public.call_grid_cluster AS
 SELECT id,
    cluster,
    kind,
    key
   FROM public.grid_cluster('public.points'::text, 'x, y'::text) grid_cluster(id, cluster, kind, key);
CREATE VIEW public.call_grid_cluster_blocks AS
 SELECT block,
    n,
    weight,
    density,
    lower,
    upper,
    cluster,
    partition
   FROM public.grid_cluster_blocks('public.points'::text, 'x, y'::text) grid_cluster_blocks(block, n, weight, density, lower, upper, cluster, partition);
CREATE VIEW public.call_grid_cluster_merges AS
 SELECT step,
    block,
    density,
    absorbed,
    absorbed_by,
    absorbed_n,
    n,
    cluster,
    partition
   FROM public.grid_cluster_merges('public.points'::text, 'x, y'::text) grid_cluster_merges(step, block, density, absorbed, absorbed_by, absorbed_n, n, cluster, partition);
CREATE VIEW public.call_hdbscan AS
 SELECT id,
    cluster,
    kind,
    key,
    probability,
    outlier_score,
    core_distance
   FROM public.hdbscan('public.points'::text, 'x, y'::text) hdbscan(id, cluster, kind, key, probability, outlier_score, core_distance);
CREATE VIEW public.call_hdbscan_tree AS
 SELECT node,
    parent,
    id,
    key,
    distance,
    size,
    stability,
    selected,
    cluster,
    partition
   FROM public.hdbscan_tree('public.points'::text, 'x, y'::text) hdbscan_tree(node, parent, id, key, distance, size, stability, selected, cluster, partition);
CREATE VIEW public.call_k_distance AS
 SELECT rank,
    distance,
    id,
    key,
    partition
   FROM public.k_distance('public.points'::text, 'x, y'::text, k => 3) k_distance(rank, distance, id, key, partition);
CREATE VIEW public.call_kmeans AS
 SELECT id,
    cluster,
    kind,
    key,
    distance
   FROM public.kmeans('public.points'::text, 'x, y'::text, k => 3) kmeans(id, cluster, kind, key, distance);
CREATE VIEW public.call_kmeans_centres AS
 SELECT cluster,
    centre,
    n,
    weight,
    radius,
    partition
   FROM public.kmeans_centres('public.points'::text, 'x, y'::text, k => 3) kmeans_centres(cluster, centre, n, weight, radius, partition);
CREATE VIEW public.call_neural_gas AS
 SELECT id,
    cluster,
    kind,
    key,
    unit,
    distance
   FROM public.neural_gas('public.points'::text, 'x, y'::text) neural_gas(id, cluster, kind, key, unit, distance);
CREATE VIEW public.call_neural_gas_edges AS
 SELECT unit_a,
    unit_b,
    length,
    partition
   FROM public.neural_gas_edges('public.points'::text, 'x, y'::text) neural_gas_edges(unit_a, unit_b, length, partition);
CREATE VIEW public.call_neural_gas_units AS
 SELECT unit,
    cluster,
    centre,
    n,
    weight,
    spacing,
    partition
   FROM public.neural_gas_units('public.points'::text, 'x, y'::text) neural_gas_units(unit, cluster, centre, n, weight, spacing, partition);
CREATE VIEW public.call_optics AS
 SELECT id,
    cluster,
    kind,
    key,
    visit_order,
    reachability,
    core_distance
   FROM public.optics('public.points'::text, 'x, y'::text) optics(id, cluster, kind, key, visit_order, reachability, core_distance);
CREATE VIEW public.call_single_linkage AS
 SELECT id,
    cluster,
    kind,
    key,
    cut_distance
   FROM public.single_linkage('public.points'::text, 'x, y'::text, k => 3) single_linkage(id, cluster, kind, key, cut_distance);
CREATE VIEW public.call_som AS
 SELECT id,
    cluster,
    kind,
    key,
    unit,
    distance
   FROM public.som('public.points'::text, 'x, y'::text, k => 3) som(id, cluster, kind, key, unit, distance);
CREATE VIEW public.call_som_edges AS
 SELECT unit_a,
    unit_b,
    length,
    partition
   FROM public.som_edges('public.points'::text, 'x, y'::text, k => 3) som_edges(unit_a, unit_b, length, partition);
CREATE VIEW public.call_som_units AS
 SELECT unit,
    cluster,
    grid_x,
    grid_y,
    centre,
    n,
    weight,
    spacing,
    partition
   FROM public.som_units('public.points'::text, 'x, y'::text, k => 3) som_units(unit, cluster, grid_x, grid_y, centre, n, weight, spacing, partition);
CREATE VIEW public.call_sting AS
 SELECT id,
    cluster,
    kind,
    key
   FROM public.sting('public.points'::text, 'x, y'::text) sting(id, cluster, kind, key);
CREATE VIEW public.call_sting_cells AS
 SELECT level,
    cell,
    parent,
    lower,
    upper,
    n,
    weight,
    mean,
    deviation,
    minimum,
    maximum,
    distribution,
    examined,
    relevant,
    cluster,
    partition
   FROM public.sting_cells('public.points'::text, 'x, y'::text) sting_cells(level, cell, parent, lower, upper, n, weight, mean, deviation, minimum, maximum, distribution, examined, relevant, cluster, partition);
CREATE VIEW public.call_sting_regions AS
 SELECT cluster,
    cells,
    n,
    weight,
    lower,
    upper,
    eps,
    min_points,
    cell_size,
    partition
   FROM public.sting_regions('public.points'::text, 'x, y'::text) sting_regions(cluster, cells, n, weight, lower, upper, eps, min_points, cell_size, partition);
CREATE VIEW public.call_wavecluster AS
 SELECT id,
    cluster,
    kind,
    key
   FROM public.wavecluster('public.points'::text, 'x, y'::text) wavecluster(id, cluster, kind, key);
CREATE VIEW public.call_wavecluster_cells AS
 SELECT cell,
    value,
    cluster,
    lower,
    upper,
    partition
   FROM public.wavecluster_cells('public.points'::text, 'x, y'::text) wavecluster_cells(cell, value, cluster, lower, upper, partition);
CREATE VIEW public.call_wavecluster_levels AS
 SELECT level,
    component,
    parent,
    cluster,
    cells,
    n,
    weight,
    lower,
    upper,
    cell_size,
    threshold,
    partition
   FROM public.wavecluster_levels('public.points'::text, 'x, y'::text) wavecluster_levels(level, component, parent, cluster, cells, n, weight, lower, upper, cell_size, threshold, partition);
CREATE TABLE public.model_birch (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_birch ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_birch IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_clarans (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_clarans ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_clarans IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_clique (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_clique ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_clique IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_dbscan (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_dbscan ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_dbscan IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_denclue (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_denclue ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_denclue IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_gaussian_mixture (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_gaussian_mixture ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_gaussian_mixture IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_grid_cluster (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_grid_cluster ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_grid_cluster IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_hdbscan (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_hdbscan ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_hdbscan IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_kmeans (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_kmeans ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_kmeans IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_neural_gas (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_neural_gas ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_neural_gas IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_som (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_som ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_som IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_sting (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_sting ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_sting IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.model_wavecluster (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.model_wavecluster ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.model_wavecluster IS 'a pgclust model, for cluster_predict()';
CREATE VIEW public.predict_birch AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_birch'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_clarans AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_clarans'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_clique AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_clique'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_dbscan AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_dbscan'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_denclue AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_denclue'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_gaussian_mixture AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_gaussian_mixture'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_grid_cluster AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_grid_cluster'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_hdbscan AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_hdbscan'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_kmeans AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_kmeans'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_neural_gas AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_neural_gas'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_som AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_som'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_sting AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_sting'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE VIEW public.predict_wavecluster AS
 SELECT id,
    cluster,
    kind,
    key,
    measures
   FROM public.cluster_predict_measures('public.model_wavecluster'::text, 'public.points'::text) cluster_predict_measures(id, cluster, kind, key, measures);
CREATE TABLE public.refitted (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.refitted ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.refitted IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.results (
    name text,
    rows jsonb
);
CREATE TABLE public.shop_labels (
    id integer,
    cluster integer,
    kind text,
    checked boolean DEFAULT true
);
ALTER TABLE ONLY public.shop_labels REPLICA IDENTITY FULL;
COMMENT ON TABLE public.shop_labels IS 'pgclust: labels by ["id"]';
COMMENT ON COLUMN public.shop_labels.cluster IS 'pgclust: clusters (next number 3)';
COMMENT ON COLUMN public.shop_labels.kind IS 'pgclust: kinds';
CREATE TABLE public.shop_labels_model (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.shop_labels_model ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.shop_labels_model IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.shop_model (
    pgclust_entry text NOT NULL,
    piece integer NOT NULL,
    items jsonb NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.shop_model ALTER COLUMN bytes SET STORAGE EXTERNAL;
COMMENT ON TABLE public.shop_model IS 'a pgclust model, for cluster_predict()';
CREATE TABLE public.shops (
    id integer NOT NULL,
    x double precision,
    cluster integer,
    kind text
);
COMMENT ON COLUMN public.shops.cluster IS 'Sales area
pgclust: clusters (next number 3)';
COMMENT ON COLUMN public.shops.kind IS 'pgclust: kinds';
INSERT INTO pgclust.ceilings VALUES
	(true, 1073741824, 1);
INSERT INTO public.model_birch VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "birch", "arguments": {"k": 3, "seed": 0, "metric": "euclidean", "refine": 1, "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "outliers": false, "branching": null, "id_column": null, "threshold": null, "max_entries": null, "standardize": false, "partition_by": null, "weight_column": null}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 3]]', '\x000000000000000002000000000000000100000000000000'),
	('model.centres', 0, '[["float8", 3, 2]]', '\x671f3ec3ae002440c3ae00b9d7dc23409150466fcb5a9d3f865d0172afb9b0bfe1c13c51ff063440d6ea98e0c13cb13f'),
	('model.limits', 0, '[["float8", 3]]', '\x000000000000f07f000000000000f07f000000000000f07f');
INSERT INTO public.model_clarans VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "clarans", "arguments": {"k": 3, "seed": 0, "metric": "euclidean", "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "id_column": null, "num_local": 2, "sample_rows": null, "standardize": false, "max_neighbor": null, "partition_by": null, "weight_column": null}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 3]]', '\x020000000000000000000000000000000100000000000000'),
	('model.centres', 0, '[["float8", 3, 2]]', '\x3d0ad7a3703dda3f8fc2f5285c8fd2bfd7a3703d0ad724400ad7a3703d8a2440cdcccccccc8c34400ad7a3703d0ac7bf');
INSERT INTO public.model_clique VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "clique", "arguments": {"metric": "euclidean", "density": null, "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "id_column": null, "intervals": null, "partition_by": null, "weight_column": null, "max_dimensions": null, "min_dimensions": 1}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.edges', 0, '[["float8", 2, 11]]', '\xae47e17a14aeefbf696ff085c954f33f55c1a8a44e400b4097900f7a366b164067d5e76a2b361f401b0de02d90002440832f4ca60a662840ec51b81e85cb2c40f1f44a59869830402506819543cb32405917b7d100fe3440000000000000f0bf9e29745e6397c83f670a9dd7d825f63fcec7b5a1629c0440670a9dd7d8250e408126c286a7d71340cec7b5a1629c1840feb7921d1b611d40a52c431ceb1221404cfdbca948752340f2cd3637a6d72540'),
	('model.axes', 0, '[["int8", 3]]', '\x000000000000000001000000000000000100000000000000'),
	('model.parents', 0, '[["int8", 3]]', '\xffffffffffffffffffffffffffffffff0000000000000000'),
	('model.offsets', 0, '[["int8", 4]]', '\x0000000000000000040000000000000008000000000000001000000000000000'),
	('model.keys', 0, '[["int8", 16]]', '\x0000000000000000040000000000000005000000000000000900000000000000000000000000000001000000000000000800000000000000090000000000000000000000000000000100000000000000130000000000000014000000000000001e000000000000001f0000000000000021000000000000002200000000000000'),
	('model.labels', 0, '[["int8", 16]]', '\x0500000000000000ffffffffffffffffffffffffffffffff030000000000000000000000000000000000000000000000ffffffffffffffffffffffffffffffff04000000000000000400000000000000010000000000000001000000000000000100000000000000010000000000000002000000000000000200000000000000');
INSERT INTO public.model_dbscan VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "dbscan", "arguments": {"eps": 1.5, "rho": 0, "method": "auto", "metric": "euclidean", "borders": true, "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "time_eps": null, "id_column": null, "min_points": null, "standardize": false, "time_column": null, "partition_by": null, "weight_column": null}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.features', 0, '[["float8", 45, 2]]', '\xae47e17a14ae254085eb51b81e052240295c8fc2f5e83440b81e85eb51b8ee3fec51b81e85ebc13f1f85eb51b81eedbf7b14ae47e17a2240ae47e17a14ae25400ad7a3703d0a334052b81e85eb51e8bfec51b81e85ebd1bf1f85eb51b81ee53f52b81e85eb5125406666666666e622403d0ad7a370fd3440e17a14ae47e1da3f3d0ad7a3703dda3f8fc2f5285c8fd2bfec51b81e85eb2240cdcccccccc4c244000000000000033407b14ae47e17a84bf48e17a14ae47e1bfa4703d0ad7a3c0bfd7a3703d0ad724400ad7a3703d8a24403d0ad7a370fd34409a9999999999d9bfcdcccccccccce43ff6285c8fc2f5e03fec51b81e856b2340b81e85eb51b822400ad7a3703d0a3340ae47e17a14aee73f000000000000e8bf8fc2f5285c8feabfcdcccccccc4c2440cdcccccccccc2540295c8fc2f5e83440666666666666eebfe17a14ae47e1ea3fae47e17a14aeef3f7b14ae47e1fa234000000000000022406666666666263340ae47e17a14aeef3f1f85eb51b81eedbf0ad7a3703d0aefbf3d0ad7a370bd2340d7a3703d0ad72540c3f5285c8fc2344085eb51b81e85ebbfb81e85eb51b8ee3ff6285c8fc2f5e83f0ad7a3703d8a2440a4703d0ad7a32240d7a3703d0a5733403d0ad7a3703de23fae47e17a14aeefbfcdccccccccccdcbf3333333333332340a4703d0ad7a32440cdcccccccc8c34400ad7a3703d0ac7bf000000000000f03f7b14ae47e17aa43f8fc2f5285c0f2540333333333333244052b81e85eb913340b81e85eb51b8cebfae47e17a14aeefbf52b81e85eb51d83fb81e85eb51b822400000000000002340cdcccccccc4c3440d7a3703d0ad7e33fb81e85eb51b8ee3f0ad7a3703d0ae7bf00000000008025401f85eb51b89e2540d7a3703d0ad733407b14ae47e17aecbf713d0ad7a370edbf14ae47e17a14ee3fd7a3703d0a5722400ad7a3703d0a224085eb51b81e053440000000000000f03f333333333333eb3f000000000000f0bf'),
	('model.starts', 0, '[["int8", 2]]', '\x00000000000000002d00000000000000'),
	('model.labels', 0, '[["int8", 45]]', '\x000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000');
INSERT INTO public.model_denclue VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "denclue", "arguments": {"xi": null, "sigma": 1, "metric": "euclidean", "borders": true, "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "id_column": null, "influence": "gaussian", "standardize": false, "multi_centre": null, "partition_by": null, "weight_column": null}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.means', 0, '[["float8", 45, 2]]', '\xae47e17a14ae254085eb51b81e052240295c8fc2f5e83440b81e85eb51b8ee3fec51b81e85ebc13f1f85eb51b81eedbf7b14ae47e17a2240ae47e17a14ae25400ad7a3703d0a334052b81e85eb51e8bfec51b81e85ebd1bf1f85eb51b81ee53f52b81e85eb5125406666666666e622403d0ad7a370fd3440e17a14ae47e1da3f3d0ad7a3703dda3f8fc2f5285c8fd2bfec51b81e85eb2240cdcccccccc4c244000000000000033407b14ae47e17a84bf48e17a14ae47e1bfa4703d0ad7a3c0bfd7a3703d0ad724400ad7a3703d8a24403d0ad7a370fd34409a9999999999d9bfcdcccccccccce43ff6285c8fc2f5e03fec51b81e856b2340b81e85eb51b822400ad7a3703d0a3340ae47e17a14aee73f000000000000e8bf8fc2f5285c8feabfcdcccccccc4c2440cdcccccccccc2540295c8fc2f5e83440666666666666eebfe17a14ae47e1ea3fae47e17a14aeef3f7b14ae47e1fa234000000000000022406666666666263340ae47e17a14aeef3f1f85eb51b81eedbf0ad7a3703d0aefbf3d0ad7a370bd2340d7a3703d0ad72540c3f5285c8fc2344085eb51b81e85ebbfb81e85eb51b8ee3ff6285c8fc2f5e83f0ad7a3703d8a2440a4703d0ad7a32240d7a3703d0a5733403d0ad7a3703de23fae47e17a14aeefbfcdccccccccccdcbf3333333333332340a4703d0ad7a32440cdcccccccc8c34400ad7a3703d0ac7bf000000000000f03f7b14ae47e17aa43f8fc2f5285c0f2540333333333333244052b81e85eb913340b81e85eb51b8cebfae47e17a14aeefbf52b81e85eb51d83fb81e85eb51b822400000000000002340cdcccccccc4c3440d7a3703d0ad7e33fb81e85eb51b8ee3f0ad7a3703d0ae7bf00000000008025401f85eb51b89e2540d7a3703d0ad733407b14ae47e17aecbf713d0ad7a370edbf14ae47e17a14ee3fd7a3703d0a5722400ad7a3703d0a224085eb51b81e053440000000000000f03f333333333333eb3f000000000000f0bf'),
	('model.weights', 0, '[["float8", 45]]', '\x000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f'),
	('model.heights', 0, '[["float8", 45]]', '\x8ef3083b050c1940fcf7d11f279516402135a3878bea1c401963fd2a56321a40ba523762339515403ee1d95ffce51c40d02c192fd682204082dc3ea9ccdf1a40998bb1bceddb2040421b3786a94022400300b92fc74a1b4048bd147217582040b40088fa54ae22403286afc3d04d1b406549d721af6f1d402f237e2419332240deb5b9a1fedc19406d0eb14e75951a40c847f3729c231f405c5f8854f7021740a0a7982cab7416409dea6b3fc9f61f402229bc9d59791840ab94662db45617409759bddaedde1e40fe91de83c17b1940351a36d0f1f71740faee3013430e224050bf43bad4a61e40ec6a183162d61a4014e6f30f879b22402a44ba3771962040020a7ab53c341c407f38aa31d06e2240fd1039c2c75a2040d894f3a1f75519406afcba980ed3204071d7dcb42624204047679aae75331940de40419e6ea91a4000138f979da51a40ec0828d6f2221440492dc7364d26194050b02b0b994e1c40578f02fd86311740'),
	('model.attractors', 0, '[["int8", 45]]', '\x000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000'),
	('model.labels', 0, '[["int8", 45]]', '\x000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000'),
	('model.sigma', 0, '[["float8", 1]]', '\x000000000000f03f'),
	('model.xi', 0, '[["float8", 1]]', '\x0000000000001040'),
	('model.unit', 0, '[["float8", 1]]', '\x000000000000f03f');
INSERT INTO public.model_gaussian_mixture VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "gaussian_mixture", "arguments": {"k": 3, "seed": 0, "metric": "euclidean", "starts": 1, "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "id_column": null, "tolerance": 0.0001, "covariance": "full", "standardize": false, "partition_by": null, "weight_column": null, "max_iterations": 300, "regularization": 0.000001}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 3]]', '\x010000000000000002000000000000000000000000000000'),
	('model.exponents', 0, '[["int8", 2]]', '\x05000000000000000400000000000000'),
	('model.means', 0, '[["float8", 3, 2]]', '\xe1c13c51ff06e43fd5ea98e0c13c713f8c50466fcb5a4d3f875d0172afb970bf671f3ec3ae00d43fc3ae00b9d7dce33f'),
	('model.whitening', 0, '[["float8", 3, 2, 2]]', '\x2b3329a977e7444000000000000000009c0cfe1f7c1f1f40d2d1405bc2f836402c9d9991322c44400000000000000000cd10474e73c00ec07de379b367a736405fa7e52295424d40000000000000000069e66eac9714f13f098bfcb4cd993640'),
	('model.offsets', 0, '[["float8", 3]]', '\xacb7aa0f6c720f40f881a8bef00c0f40488ddb5ce3001140');
INSERT INTO public.model_grid_cluster VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "grid_cluster", "arguments": {"metric": "euclidean", "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "id_column": null, "block_size": null, "min_density": null, "standardize": false, "partition_by": null, "weight_column": null}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 10]]', '\x0200000000000000020000000000000002000000000000000000000000000000000000000000000001000000000000000100000000000000010000000000000000000000000000000000000000000000'),
	('model.firsts', 0, '[["int8", 10]]', '\x0000000000000000000000000000200000000000000040000000000000008007000000000000c007000000000000800a000000000000a00a000000000000c00a000000000000000d000000000000400d'),
	('model.depths', 0, '[["int8", 10]]', '\x0700000000000000070000000000000006000000000000000600000000000000060000000000000007000000000000000700000000000000060000000000000006000000000000000600000000000000'),
	('model.box', 0, '[["float8", 2, 2]]', '\xae47e17a14aeefbf000000000000f0bf3d0ad7a370fd3440d7a3703d0ad72540');
INSERT INTO public.model_hdbscan VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "hdbscan", "arguments": {"eps": null, "metric": "euclidean", "max_eps": null, "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "time_eps": null, "id_column": null, "selection": "eom", "min_points": null, "standardize": false, "time_column": null, "partition_by": null, "weight_column": null, "min_cluster_size": null, "allow_single_cluster": false}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 45]]', '\x000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000000000000000000001000000000000000200000000000000'),
	('model.points', 0, '[["float8", 45, 2]]', '\xae47e17a14ae254085eb51b81e052240295c8fc2f5e83440b81e85eb51b8ee3fec51b81e85ebc13f1f85eb51b81eedbf7b14ae47e17a2240ae47e17a14ae25400ad7a3703d0a334052b81e85eb51e8bfec51b81e85ebd1bf1f85eb51b81ee53f52b81e85eb5125406666666666e622403d0ad7a370fd3440e17a14ae47e1da3f3d0ad7a3703dda3f8fc2f5285c8fd2bfec51b81e85eb2240cdcccccccc4c244000000000000033407b14ae47e17a84bf48e17a14ae47e1bfa4703d0ad7a3c0bfd7a3703d0ad724400ad7a3703d8a24403d0ad7a370fd34409a9999999999d9bfcdcccccccccce43ff6285c8fc2f5e03fec51b81e856b2340b81e85eb51b822400ad7a3703d0a3340ae47e17a14aee73f000000000000e8bf8fc2f5285c8feabfcdcccccccc4c2440cdcccccccccc2540295c8fc2f5e83440666666666666eebfe17a14ae47e1ea3fae47e17a14aeef3f7b14ae47e1fa234000000000000022406666666666263340ae47e17a14aeef3f1f85eb51b81eedbf0ad7a3703d0aefbf3d0ad7a370bd2340d7a3703d0ad72540c3f5285c8fc2344085eb51b81e85ebbfb81e85eb51b8ee3ff6285c8fc2f5e83f0ad7a3703d8a2440a4703d0ad7a32240d7a3703d0a5733403d0ad7a3703de23fae47e17a14aeefbfcdccccccccccdcbf3333333333332340a4703d0ad7a32440cdcccccccc8c34400ad7a3703d0ac7bf000000000000f03f7b14ae47e17aa43f8fc2f5285c0f2540333333333333244052b81e85eb913340b81e85eb51b8cebfae47e17a14aeefbf52b81e85eb51d83fb81e85eb51b822400000000000002340cdcccccccc4c3440d7a3703d0ad7e33fb81e85eb51b8ee3f0ad7a3703d0ae7bf00000000008025401f85eb51b89e2540d7a3703d0ad733407b14ae47e17aecbf713d0ad7a370edbf14ae47e17a14ee3fd7a3703d0a5722400ad7a3703d0a224085eb51b81e053440000000000000f03f333333333333eb3f000000000000f0bf'),
	('model.weights', 0, '[["float8", 45]]', '\x000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f'),
	('model.core', 0, '[["float8", 45]]', '\xcd8ad50bb121f23fd8ba30babb20f33f6d9c956e4698ec3fb543bd08e82eed3f805fbd118cd0f53fad88e3f1a10cee3faed6c5dab5d3e93f3e0ad7a3703dea3f4c3b5350a6baea3f0348c3090084ea3fe161a85fbb08e83f250110f0299dea3f129f528dea49ea3f3e0ad7a3703dea3fa0ba49743f57eb3f32f9d2577f6be43f0b6daeb7f238f03f6d9c956e4698ec3fe54b1d30f793e93f625c29e59a25f13f06a687ef81aef23faed6c5dab5d3e93f96f067dcd22df03f4b8dd3e4d0d3f03fe12974953c3feb3f321c2c59a574ed3f533b942ad03ff33f230790db56c3e43fa4dbdcb9debee93f90c2f5285c8fea3fe54b1d30f793e93ffdc1eeac25d2ea3f2e149385895ae83ff45ec4ff654fea3fd405cfd0d6f1ea3f90c2f5285c8fea3f73037c52d5bce93ffdc1eeac25d2ea3fcef3430d68efea3f943eb6cb0f61ec3fb5745f62c210f03f41ffddada744f63f220f2896283ef23f41f6d2683d82ec3f7d24e76cebcff03f'),
	('model.exit', 0, '[["float8", 45]]', '\xcd8ad50bb121f23fd8ba30babb20f33f6d9c956e4698ec3fb543bd08e82eed3f805fbd118cd0f53fad88e3f1a10cee3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3f0348c3090084ea3f41f6d2683d82ec3f6d9c956e4698ec3ff45ec4ff654fea3f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f0b6daeb7f238f03f6d9c956e4698ec3ff45ec4ff654fea3f625c29e59a25f13f06a687ef81aef23faed6c5dab5d3e93f96f067dcd22df03f4b8dd3e4d0d3f03fe12974953c3feb3f321c2c59a574ed3f533b942ad03ff33faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3ff45ec4ff654fea3f41f6d2683d82ec3f6d9c956e4698ec3ff45ec4ff654fea3f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3f943eb6cb0f61ec3fb5745f62c210f03f41ffddada744f63f220f2896283ef23f41f6d2683d82ec3f7d24e76cebcff03f'),
	('model.limit', 0, '[["float8", 45]]', '\x90d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf223274090d1dd100619274090d1dd1006192740296c7acbf2232740'),
	('model.full', 0, '[["float8", 45]]', '\xaed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3f'),
	('model.densest', 0, '[["float8", 45]]', '\xaed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3faed6c5dab5d3e93f41f6d2683d82ec3f6d9c956e4698ec3f');
INSERT INTO public.model_kmeans VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "kmeans", "arguments": {"k": 3, "seed": 0, "metric": "euclidean", "starts": 3, "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "id_column": null, "tolerance": 0.00001, "standardize": false, "partition_by": null, "weight_column": null, "max_iterations": 300}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 3]]', '\x010000000000000002000000000000000000000000000000'),
	('model.centres', 0, '[["float8", 3, 2]]', '\xe1c13c51ff063440d5ea98e0c13cb13f8f50466fcb5a9d3f865d0172afb9b0bf671f3ec3ae002440c3ae00b9d7dc2340');
INSERT INTO public.model_neural_gas VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "neural_gas", "arguments": {"seed": 0, "metric": "euclidean", "max_age": 50, "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "id_column": null, "max_units": null, "standardize": false, "partition_by": null, "weight_column": null, "signals_per_unit": 100}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 6]]', '\x010000000000000002000000000000000000000000000000020000000000000000000000000000000100000000000000'),
	('model.centres', 0, '[["float8", 6, 2]]', '\xcdcccccccc543440e17a14ae47e1debff6285c8fc2f5e4bff6285c8fc2f5c4bfe17a14ae47012440a4703d0ad7132540eb51b81e85ebe93f084f56cb1b23a83f000000000000244030d1dfc96a792240ae47e17a14ae33406817109b4a43e63f'),
	('model.units', 0, '[["int8", 6]]', '\x000000000000000001000000000000000200000000000000030000000000000004000000000000000500000000000000');
INSERT INTO public.model_som VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "som", "arguments": {"k": 3, "seed": 0, "width": null, "epochs": 30, "height": null, "metric": "euclidean", "radius": 0.3, "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "id_column": null, "standardize": false, "partition_by": null, "weight_column": null}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 32]]', '\x02000000000000000200000000000000020000000000000002000000000000000000000000000000010000000000000001000000000000000100000000000000020000000000000002000000000000000200000000000000000000000000000000000000000000000100000000000000010000000000000001000000000000000200000000000000020000000000000000000000000000000000000000000000000000000000000000000000000000000100000000000000010000000000000002000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000100000000000000'),
	('model.centres', 0, '[["float8", 32, 2]]', '\x34d97ad7c114e0bf64ee0105d7d3ecbfc64a16438388e73f238d55ecea63e5bfc11b44c082e1ef3fd6751f5e19a1a33f468345f3f3ceec3f4b02c4b31445ec3f6106e397eb111f4026f8a2bdf52806400b220162910033409eefe5db2ed38bbf03427efa804f3340b7342fe3659fdfbf035b6a9b3c80344038d26ae861b7ecbfa4456466465ee8bf010084e6f273d2bf38e8f4e1947ee43f635caab08754e03f424d8b8eae221440787dee1703081340974e9f9d436e1940ff64fc57df921740354ae738ee8a244096994961e4a32240fb5500230c463040ecc4c502d87b0b40433f99005b2e3340df658ee9d357e83ffe36ef1f92c23440c8e887707e28d2bfadbec12ba77eeebff65883b5cc00e53f72202db4c2a10b4080c198fcea4b1040c8e3b3a951892240ba623367db862240877729c645b22340360ccd6cef5f22409070af628c4d25405d1f9886b8e922403feab4827aac25408b90d3fa6b0a2240926fd4a7a05f3240f20dc77bfbf600404473d6bf3cf2344066215fb977f9e53f7d7ecf305f40d2bf8305fb53b81ee53fc46c5ead2fff1840be7724f06e211c408d12fe1ae40e234099265ff0a977244047745802711e2340969597b8e7bd254075ec7ab2e5e42440243f444619b32540246425ba82f32440e62aa42ae15e2440c52b30b5e8a52e40852d6cfc6af715409a7f1c24bd293440b910d7fabbe7e93f'),
	('model.units', 0, '[["int8", 32]]', '\x00000000000000000100000000000000020000000000000003000000000000000400000000000000050000000000000006000000000000000700000000000000080000000000000009000000000000000a000000000000000b000000000000000c000000000000000d000000000000000e000000000000000f0000000000000010000000000000001100000000000000120000000000000013000000000000001400000000000000150000000000000016000000000000001700000000000000180000000000000019000000000000001a000000000000001b000000000000001c000000000000001d000000000000001e000000000000001f00000000000000');
INSERT INTO public.model_sting VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "sting", "arguments": {"eps": null, "metric": "euclidean", "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "cell_size": null, "id_column": null, "min_cells": 1, "min_points": null, "standardize": false, "partition_by": null, "weight_column": null}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 25]]', '\x0200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000'),
	('model.keys', 0, '[["int8", 25]]', '\x280000000000000029000000000000002a000000000000003b000000000000004e000000000000004f000000000000005000000000000000180100000000000019010000000000001a010000000000002b010000000000002c010000000000002d010000000000003e010000000000003f010000000000004001000000000000f001000000000000f101000000000000f201000000000000030200000000000004020000000000000502000000000000160200000000000017020000000000001802000000000000'),
	('model.origin', 0, '[["float8", 2]]', '\xae47e17a14aeefbf000000000000f0bf'),
	('model.shape', 0, '[["int8", 2]]', '\x1b000000000000000f00000000000000'),
	('model.margin', 0, '[["int8", 1]]', '\x0200000000000000'),
	('model.spacing', 0, '[["float8", 2]]', '\x3e0ad7a3703dea3f000000000000f03f'),
	('model.shift', 0, '[["float8", 1]]', '\x0000000000000000'),
	('model.radius', 0, '[["float8", 1]]', '\x0000000000000040');
INSERT INTO public.model_wavecluster VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "wavecluster", "arguments": {"level": 1, "metric": "euclidean", "missing": "skip", "options": {}, "wavelet": "haar", "features": "\"x\", \"y\"", "cell_size": null, "id_column": null, "threshold": null, "standardize": false, "partition_by": null, "weight_column": null}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 12]]', '\x020000000000000002000000000000000200000000000000020000000000000000000000000000000000000000000000000000000000000000000000000000000100000000000000010000000000000001000000000000000100000000000000'),
	('model.keys', 0, '[["int8", 12]]', '\x12000000000000001300000000000000230000000000000024000000000000007e000000000000007f000000000000008f000000000000009000000000000000de00000000000000df00000000000000ef00000000000000f000000000000000'),
	('model.origin', 0, '[["float8", 2]]', '\xae47e17a14aeefbf000000000000f0bf'),
	('model.shape', 0, '[["int8", 2]]', '\x1b000000000000000f00000000000000'),
	('model.margin', 0, '[["int8", 1]]', '\x0100000000000000'),
	('model.spacing', 0, '[["float8", 2]]', '\x3e0ad7a3703dea3f000000000000e03f'),
	('model.shift', 0, '[["float8", 1]]', '\x0000000000000000');
INSERT INTO public.points VALUES
	(1, 10.84, 9.01, 1),
	(2, 20.91, 0.96, 2),
	(3, 0.14, -0.91, 0),
	(4, 9.24, 10.84, 1),
	(5, 19.04, -0.76, 2),
	(6, -0.28, 0.66, 0),
	(7, 10.66, 9.45, 1),
	(8, 20.99, 0.42, 2),
	(9, 0.41, -0.29, 0),
	(10, 9.46, 10.15, 1),
	(11, 19, -0.01, 2),
	(12, -0.54, -0.13, 0),
	(13, 10.42, 10.27, 1),
	(14, 20.99, -0.4, 2),
	(15, 0.65, 0.53, 0),
	(16, 9.71, 9.36, 1),
	(17, 19.04, 0.74, 2),
	(18, -0.75, -0.83, 0),
	(19, 10.15, 10.9, 1),
	(20, 20.91, -0.95, 2),
	(21, 0.84, 0.99, 0),
	(22, 9.99, 9, 1),
	(23, 19.15, 0.99, 2),
	(24, -0.91, -0.97, 0),
	(25, 9.87, 10.92, 1),
	(26, 20.76, -0.86, 2),
	(27, 0.96, 0.78, 0),
	(28, 10.27, 9.32, 1),
	(29, 19.34, 0.57, 2),
	(30, -0.99, -0.45, 0),
	(31, 9.6, 10.32, 1),
	(32, 20.55, -0.18, 2),
	(33, 1, 0.04, 0),
	(34, 10.53, 10.1, 1),
	(35, 19.57, -0.24, 2),
	(36, -0.99, 0.38, 0),
	(37, 9.36, 9.5, 1),
	(38, 20.3, 0.62, 2),
	(39, 0.96, -0.72, 0),
	(40, 10.75, 10.81, 1),
	(41, 19.84, -0.89, 2),
	(42, -0.92, 0.94, 0),
	(43, 9.17, 9.02, 1),
	(44, 20.02, 1, 2),
	(45, 0.85, -1, 0);
INSERT INTO public.refitted VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": null, "algorithm": "kmeans", "arguments": {"k": 3, "seed": 0, "metric": "euclidean", "starts": 3, "missing": "skip", "options": {}, "features": "\"x\", \"y\"", "id_column": null, "tolerance": 0.00001, "standardize": false, "partition_by": null, "weight_column": null, "max_iterations": 300}, "dimensions": 2}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.labels', 0, '[["int8", 3]]', '\x010000000000000002000000000000000000000000000000'),
	('model.centres', 0, '[["float8", 3, 2]]', '\xe1c13c51ff063440d5ea98e0c13cb13f8f50466fcb5a9d3f865d0172afb9b0bf671f3ec3ae002440c3ae00b9d7dc2340');
INSERT INTO public.results VALUES
	('call_birch', '["(1,0,member,,1.2458799656824442)", "(2,1,member,,1.2553701534695731)", "(3,2,member,,0.851972352185732)", "(4,0,member,,1.1854549993802193)", "(5,1,member,,1.2881411240836775)", "(6,2,member,,0.788278856468671)", "(7,0,member,,0.8157962708639678)", "(8,1,member,,1.0252321146398424)", "(9,2,member,,0.44259487369627565)", "(10,0,member,,0.5838295032703368)", "(11,1,member,,1.0302398857655557)", "(12,2,member,,0.5723316831659381)", "(13,0,member,,0.5384950221579481)", "(14,1,member,,1.070106329088633)", "(15,2,member,,0.8605096680972788)", "(16,0,member,,0.6413243242610469)", "(17,1,member,,1.1946997763269063)", "(18,2,member,,1.0913463652245738)", "(19,0,member,,0.9800086167421644)", "(20,1,member,,1.346873251481205)", "(21,2,member,,1.3311612307388694)", "(22,0,member,,0.9314022880701022)", "(23,1,member,,1.2731958040912483)", "(24,2,member,,1.30365520322242)", "(25,0,member,,0.9973516041107184)", "(26,1,member,,1.181840748813289)", "(27,2,member,,1.2577639771523996)", "(28,0,member,,0.6677650950912463)", "(29,1,member,,0.8515285602308892)", "(30,2,member,,1.0888756688539891)", "(31,0,member,,0.5586861571779124)", "(32,1,member,,0.5782337089985514)", "(33,2,member,,0.9770279195373874)", "(34,0,member,,0.5549206149431541)", "(35,1,member,,0.5510059487478848)", "(36,2,member,,1.1117569678466401)", "(37,0,member,,0.7728886652609734)", "(38,1,member,,0.616269061007897)", "(39,2,member,,1.1384068790297353)", "(40,0,member,,1.1543642791116202)", "(41,1,member,,0.9754900762636642)", "(42,2,member,,1.3822675412363394)", "(43,0,member,,1.233549170303136)", "(44,1,member,,0.9326954963378395)", "(45,2,member,,1.2442629232691225)"]'),
	('call_birch_centres', '["(0,{10.001333333333333,9.931333333333333},15,15,0.894626427311671,)", "(1,{20.027333333333335,0.06733333333333333},15,15,1.0429569076002667,)", "(2,{0.028666666666666677,-0.06533333333333333},15,15,1.0641662359696336,)"]'),
	('call_cf_cluster', '["(0,11,{0.04818181818181816,-0.05272727272727271},0.9995445243701488,1)", "(1,9,{10.105555555555556,9.447777777777777},0.7037343073267366,0)", "(2,8,{20.65625,-0.15999999999999998},0.796161690550355,0)", "(3,7,{19.30857142857143,0.3271428571428571},0.7150253313623199,0)", "(4,6,{9.844999999999999,10.656666666666668},0.5834785533524106,0)", "(5,2,{-0.9550000000000001,0.6599999999999999},0.28217902119044924,1)", "(6,2,{0.905,-0.86},0.15041608956491323,1)"]'),
	('call_cf_describe', '["(1,2,7,45,1,16,10000)"]'),
	('call_cf_entries', '["(0,11,{0.04818181818181816,-0.05272727272727271},0.9995445243701488)", "(1,9,{10.105555555555556,9.447777777777777},0.7037343073267366)", "(2,8,{20.65625,-0.15999999999999998},0.796161690550355)", "(3,7,{19.30857142857143,0.3271428571428571},0.7150253313623199)", "(4,6,{9.844999999999999,10.656666666666668},0.5834785533524106)", "(5,2,{-0.9550000000000001,0.6599999999999999},0.28217902119044924)", "(6,2,{0.905,-0.86},0.15041608956491323)"]'),
	('call_cf_merge', '["(\\\\x5047434657bb5156d3b2c586b35c44776146105f67e5dced03a5c48a8510b4fc77bcbe7a010000000200000010000000102700000600000000000000000000000000f03f0000000000002e40bbf35cccbc022840671f3ec3ae002440c3ae00b9d7dc23400000000000002640787399e5defa2540a898b48a49aba83ffd1af1af11ffaabf0000000000002040f8b27bf2b04814400000000000a834407a14ae47e17ac4bf0000000000001c407335c2df70a10c40bd318289fe4e3340cb1b2398e8efd43f0000000000000040fba9f1d24d62c43f90c2f5285c8feebf1e85eb51b81ee53f00000000000000405fba490c022ba73ff6285c8fc2f5ec3f85eb51b81e85ebbf)"]'),
	('call_cf_predict', '["(1,1)", "(2,2)", "(3,6)", "(4,4)", "(5,3)", "(6,5)", "(7,1)", "(8,2)", "(9,0)", "(10,4)", "(11,3)", "(12,0)", "(13,4)", "(14,2)", "(15,0)", "(16,1)", "(17,3)", "(18,0)", "(19,4)", "(20,2)", "(21,0)", "(22,1)", "(23,3)", "(24,0)", "(25,4)", "(26,2)", "(27,0)", "(28,1)", "(29,3)", "(30,5)", "(31,4)", "(32,2)", "(33,6)", "(34,1)", "(35,3)", "(36,5)", "(37,1)", "(38,2)", "(39,6)", "(40,4)", "(41,2)", "(42,5)", "(43,1)", "(44,3)", "(45,6)"]'),
	('call_cf_tree', '["(\\\\x50474346a69f0e2b9b106a09993adbf4a077d3a7ae7bd649ea570cb2d273ffeb269f24500100000002000000100000001027000006000000000000000000000000000000000000000000f03f0000000000000000ae47e17a14ae254085eb51b81e052240000000000000f03f0000000000000000295c8fc2f5e83440b81e85eb51b8ee3f000000000000f03f0000000000000000ec51b81e85ebc13f1f85eb51b81eedbf000000000000f03f00000000000000007b14ae47e17a2240ae47e17a14ae2540000000000000f03f00000000000000000ad7a3703d0a334052b81e85eb51e8bf000000000000f03f0000000000000000ec51b81e85ebd1bf1f85eb51b81ee53f,\\\\x50474346a881a77e98055bbed2de6a5386c298a33d66982e6aea6bc169e8f4a01003e31e010000000200000010000000102700000300000000000000000000000000004000000000000000406c567daeb6a2074014ae47e17a1424409a99999999d923400000000000000040aa79c7293ad209409a99999999f93340989999999999b93f0000000000000040fe65f7e46121f53fec51b81e85ebb1bf000000000000c0bf,\\\\x50474346b02c97846db1119bf2a2efd5e03b0730e0d64974af094a3d8652fdb36231635b010000000200000004000000102700000300000000000000000000000000004000000000000000406c567daeb6a2074014ae47e17a1424409a99999999d923400000000000000040aa79c7293ad209409a99999999f93340989999999999b93f0000000000000040fe65f7e46121f53fec51b81e85ebb1bf000000000000c0bf)"]'),
	('call_clarans', '["(1,0,member,,1.328156617270719)", "(2,1,member,,1.1954915307102763)", "(3,2,member,,0.6762396025078686)", "(4,0,member,,1.3104579352272243)", "(5,1,member,,1.61755989069957)", "(6,2,member,,1.1741379816699569)", "(7,0,member,,0.8544003745317534)", "(8,1,member,,0.7440430095095296)", "(9,2,member,,0)", "(10,0,member,,0.9674709297958249)", "(11,1,member,,1.5592947123619711)", "(12,2,member,,0.9633794683301071)", "(13,0,member,,0)", "(14,1,member,,0.4919349550499517)", "(15,2,member,,0.8544003745317532)", "(16,0,member,,1.1542096863222033)", "(17,1,member,,1.768191166135609)", "(18,2,member,,1.279531164137865)", "(19,0,member,,0.6854195795277523)", "(20,1,member,,0.8499999999999998)", "(21,2,member,,1.3502962637880622)", "(22,0,member,,1.3408206442324786)", "(23,1,member,,1.8245273360517253)", "(24,2,member,,1.4848568954616468)", "(25,0,member,,0.8514693182963208)", "(26,1,member,,0.7116881339463236)", "(27,2,member,,1.2030793822520607)", "(28,0,member,,0.9617692030835666)", "(29,1,member,,1.4235870187663282)", "(30,2,member,,1.4091131963046828)", "(31,0,member,,0.8215229759416351)", "(32,1,member,,0)", "(33,2,member,,0.6760177512462229)", "(34,0,member,,0.2024845673131655)", "(35,1,member,,0.9818350166906866)", "(36,2,member,,1.5520631430454108)", "(37,0,member,,1.310152662860325)", "(38,1,member,,0.8381527307120106)", "(39,2,member,,0.6981403870282825)", "(40,0,member,,0.6328506932918705)", "(41,1,member,,1.004091629284898)", "(42,2,member,,1.811573901335521)", "(43,0,member,,1.7677669529663689)", "(44,1,member,,1.2935609765295184)", "(45,2,member,,0.8352843827104635)"]'),
	('call_clarans_medoids', '["(0,13,,{10.42,10.27},15,15,0.9459301427107472,)", "(1,32,,{20.55,-0.18},15,15,1.0869305404298932,)", "(2,9,,{0.41,-0.29},15,15,1.0645409262899934,)"]'),
	('call_clique', '["(1,1,member,,2)", "(2,2,member,,2)", "(2,3,member,,1)", "(2,0,member,,1)", "(3,4,member,,2)", "(3,5,member,,1)", "(3,0,member,,1)", "(4,1,member,,2)", "(5,2,member,,2)", "(5,3,member,,1)", "(5,0,member,,1)", "(6,4,member,,2)", "(6,5,member,,1)", "(6,0,member,,1)", "(7,1,member,,2)", "(8,2,member,,2)", "(8,3,member,,1)", "(8,0,member,,1)", "(9,4,member,,2)", "(9,5,member,,1)", "(9,0,member,,1)", "(10,1,member,,2)", "(11,2,member,,2)", "(11,3,member,,1)", "(11,0,member,,1)", "(12,4,member,,2)", "(12,5,member,,1)", "(12,0,member,,1)", "(13,1,member,,2)", "(14,2,member,,2)", "(14,3,member,,1)", "(14,0,member,,1)", "(15,4,member,,2)", "(15,5,member,,1)", "(15,0,member,,1)", "(16,1,member,,2)", "(17,2,member,,2)", "(17,3,member,,1)", "(17,0,member,,1)", "(18,4,member,,2)", "(18,5,member,,1)", "(18,0,member,,1)", "(19,1,member,,2)", "(20,2,member,,2)", "(20,3,member,,1)", "(20,0,member,,1)", "(21,4,member,,2)", "(21,5,member,,1)", "(21,0,member,,1)", "(22,1,member,,2)", "(23,2,member,,2)", "(23,3,member,,1)", "(23,0,member,,1)", "(24,4,member,,2)", "(24,5,member,,1)", "(24,0,member,,1)", "(25,1,member,,2)", "(26,2,member,,2)", "(26,3,member,,1)", "(26,0,member,,1)", "(27,4,member,,2)", "(27,5,member,,1)", "(27,0,member,,1)", "(28,1,member,,2)", "(29,2,member,,2)", "(29,3,member,,1)", "(29,0,member,,1)", "(30,4,member,,2)", "(30,5,member,,1)", "(30,0,member,,1)", "(31,1,member,,2)", "(32,2,member,,2)", "(32,3,member,,1)", "(32,0,member,,1)", "(33,4,member,,2)", "(33,5,member,,1)", "(33,0,member,,1)", "(34,1,member,,2)", "(35,2,member,,2)", "(35,3,member,,1)", "(35,0,member,,1)", "(36,4,member,,2)", "(36,5,member,,1)", "(36,0,member,,1)", "(37,1,member,,2)", "(38,2,member,,2)", "(38,3,member,,1)", "(38,0,member,,1)", "(39,4,member,,2)", "(39,5,member,,1)", "(39,0,member,,1)", "(40,1,member,,2)", "(41,2,member,,2)", "(41,3,member,,1)", "(41,0,member,,1)", "(42,4,member,,2)", "(42,5,member,,1)", "(42,0,member,,1)", "(43,1,member,,2)", "(44,2,member,,2)", "(44,3,member,,1)", "(44,0,member,,1)", "(45,4,member,,2)", "(45,5,member,,1)", "(45,0,member,,1)"]'),
	('call_clique_clusters', '["(0,1,{\\\\y\\\\},30,30,2,(y >= -1.0::float8 AND y < 1.38424::float8),10,0.044444444444444446,)", "(1,2,{\\\\x\\\\,\\\\y\\\\},15,15,4,(x >= 7.8029::float8 AND x < 12.1993::float8 AND y >= 8.53695::float8 AND y < 10.92119::float8),10,0.044444444444444446,)", "(2,2,{\\\\x\\\\,\\\\y\\\\},15,15,2,(x >= 18.794::float8 AND x < 20.9922::float8 AND y >= -1.0::float8 AND y < 1.38424::float8),10,0.044444444444444446,)", "(3,1,{\\\\x\\\\},15,15,1,(x >= 18.794::float8 AND x < 20.9922::float8),10,0.044444444444444446,)", "(4,2,{\\\\x\\\\,\\\\y\\\\},15,15,2,(x >= -0.99::float8 AND x < 1.2082::float8 AND y >= -1.0::float8 AND y < 1.38424::float8),10,0.044444444444444446,)", "(5,1,{\\\\x\\\\},15,15,1,(x >= -0.99::float8 AND x < 1.2082::float8),10,0.044444444444444446,)"]'),
	('call_cluster_fit', '["(45,3)"]'),
	('call_cluster_predict', '["(0,0,core,)", "(1,0,core,)", "(2,0,core,)", "(3,0,core,)", "(10,1,core,)", "(11,1,core,)", "(12,1,core,)", "(50,,noise,)"]'),
	('call_cluster_score', '["(45,3,0,0.9032411370195584,45,,)"]'),
	('call_cluster_summary', '["(1,1,cluster,15,15,{10.001333333333333,9.931333333333333},13,,0.9459301427107473,1.7677669529663689,{9.17,9},{10.84,10.92},,,,)", "(2,2,cluster,15,15,{20.027333333333335,0.06733333333333358},32,,1.0869305404298932,1.8245273360517253,{19,-0.95},{20.99,1},,,,)", "(0,0,cluster,15,15,{0.028666666666666674,-0.06533333333333335},9,,1.0645409262899936,1.811573901335521,{-0.99,-1},{1,0.99},,,,)"]'),
	('call_dbclasd', '["(1,0,core,)", "(2,0,border,)", "(3,0,core,)", "(4,0,core,)", "(5,0,border,)", "(6,0,core,)", "(7,0,core,)", "(8,0,border,)", "(9,0,core,)", "(10,0,core,)", "(11,0,border,)", "(12,0,core,)", "(13,0,core,)", "(14,0,border,)", "(15,0,core,)", "(16,0,core,)", "(17,0,border,)", "(18,0,core,)", "(19,0,core,)", "(20,0,border,)", "(21,0,core,)", "(22,0,core,)", "(23,0,border,)", "(24,0,core,)", "(25,0,core,)", "(26,0,border,)", "(27,0,core,)", "(28,0,core,)", "(29,0,border,)", "(30,0,core,)", "(31,0,core,)", "(32,0,border,)", "(33,0,core,)", "(34,0,core,)", "(35,0,border,)", "(36,0,core,)", "(37,0,core,)", "(38,0,border,)", "(39,0,core,)", "(40,0,core,)", "(41,0,border,)", "(42,0,core,)", "(43,0,core,)", "(44,0,border,)", "(45,0,core,)"]'),
	('call_dbclasd_clusters', '["(0,45,1.2096598243664616,0,0,)"]'),
	('call_dbscan', '["(1,0,core,)", "(2,1,core,)", "(3,2,core,)", "(4,0,core,)", "(5,1,core,)", "(6,2,core,)", "(7,0,core,)", "(8,1,core,)", "(9,2,core,)", "(10,0,core,)", "(11,1,core,)", "(12,2,core,)", "(13,0,core,)", "(14,1,core,)", "(15,2,core,)", "(16,0,core,)", "(17,1,core,)", "(18,2,core,)", "(19,0,core,)", "(20,1,core,)", "(21,2,core,)", "(22,0,core,)", "(23,1,core,)", "(24,2,core,)", "(25,0,core,)", "(26,1,core,)", "(27,2,core,)", "(28,0,core,)", "(29,1,core,)", "(30,2,core,)", "(31,0,core,)", "(32,1,core,)", "(33,2,core,)", "(34,0,core,)", "(35,1,core,)", "(36,2,core,)", "(37,0,core,)", "(38,1,core,)", "(39,2,core,)", "(40,0,core,)", "(41,1,core,)", "(42,2,core,)", "(43,0,core,)", "(44,1,core,)", "(45,2,core,)"]'),
	('call_dbscan_join', '["(1,0,core,)", "(2,1,core,)", "(3,2,core,)", "(4,0,core,)", "(5,1,core,)", "(6,2,core,)", "(7,0,core,)", "(8,1,core,)", "(9,2,core,)", "(10,0,core,)", "(11,1,core,)", "(12,2,core,)", "(13,0,core,)", "(14,1,core,)", "(15,2,core,)", "(16,0,core,)", "(17,1,core,)", "(18,2,core,)", "(19,0,core,)", "(20,1,core,)", "(21,2,core,)", "(22,0,core,)", "(23,1,core,)", "(24,2,core,)", "(25,0,core,)", "(26,1,core,)", "(27,2,core,)", "(28,0,core,)", "(29,1,core,)", "(30,2,core,)", "(31,0,core,)", "(32,1,core,)", "(33,2,core,)", "(34,0,core,)", "(35,1,core,)", "(36,2,core,)", "(37,0,core,)", "(38,1,core,)", "(39,2,core,)", "(40,0,core,)", "(41,1,core,)", "(42,2,core,)", "(43,0,core,)", "(44,1,core,)", "(45,2,core,)"]'),
	('call_dbscan_suggest', '["(4,2.18,0.956,4.55,Of 23 values tried, eps 2.18 gives the clusters that agree best with the others: 3 of them, with 0% noise. min_points 4 is twice the dimensions, kept within 4 to 20.)"]'),
	('call_dbscan_sweep', '["(0.603,4,4,5,0.6222222222222222,0.29411764705882354,noise above 30%; largest cluster above 20%)", "(0.698,4,6,12,0.3111111111111111,0.25806451612903225,noise above 30%; largest cluster above 20%)", "(0.809,4,5,31,0,0.3333333333333333,noise below 1%; largest cluster above 20%)", "(0.938,4,3,43,0,0.3333333333333333,noise below 1%; largest cluster above 20%)", "(1.09,4,3,44,0,0.3333333333333333,noise below 1%; largest cluster above 20%)", "(1.26,4,3,45,0,0.3333333333333333,noise below 1%; largest cluster above 20%)", "(1.46,4,3,45,0,0.3333333333333333,noise below 1%; largest cluster above 20%)", "(1.7,4,3,45,0,0.3333333333333333,noise below 1%; largest cluster above 20%)", "(1.96,4,3,45,0,0.3333333333333333,noise below 1%; largest cluster above 20%)", "(2.28,4,3,45,0,0.3333333333333333,noise below 1%; largest cluster above 20%)"]'),
	('call_denclue', '["(1,0,core,,6.261738703175878,0)", "(2,1,core,,5.645657059851143,1)", "(3,2,core,,7.229047889076612,2)", "(4,0,core,,6.549156829562684,0)", "(5,1,core,,5.395703825594575,1)", "(6,2,core,,7.2245955445035275,2)", "(7,0,core,,8.255540344069601,0)", "(8,1,core,,6.718554157697442,1)", "(9,2,core,,8.429548165009509,2)", "(10,0,core,,9.12629336760222,0)", "(11,1,core,,6.823025460878855,1)", "(12,2,core,,8.172053875953353,2)", "(13,0,core,,9.340492085554025,0)", "(14,1,core,,6.825991685474536,1)", "(15,2,core,,7.359066513791139,2)", "(16,0,core,,9.099801197431217,0)", "(17,1,core,,6.46581509300219,1)", "(18,2,core,,6.645955304676687,2)", "(19,0,core,,7.784776493166596,0)", "(20,1,core,,5.752896614860074,1)", "(21,2,core,,5.613934227769192,2)", "(22,0,core,,7.99100207420511,0)", "(23,1,core,,6.118505920991341,1)", "(24,2,core,,5.834671697031051,2)", "(25,0,core,,7.717704217726712,0)", "(26,1,core,,6.3708553890796775,1)", "(27,2,core,,5.992133382131716,2)", "(28,0,core,,9.027855491374329,0)", "(29,1,core,,7.662920866379707,1)", "(30,2,core,,6.709358946910225,2)", "(31,0,core,,9.303764818690105,0)", "(32,1,core,,8.29383253239401,1)", "(33,2,core,,7.051012836049724,2)", "(34,0,core,,9.216432144192593,0)", "(35,1,core,,8.17730528780566,1)", "(36,2,core,,6.333952455989866,2)", "(37,0,core,,8.412220738244475,0)", "(38,1,core,,8.07060780711956,1)", "(39,2,core,,6.300253608869588,2)", "(40,0,core,,6.665461037380934,0)", "(41,1,core,,6.661733978374059,1)", "(42,2,core,,5.034129472917112,2)", "(43,0,core,,6.287403922945779,0)", "(44,1,core,,7.076755690137432,1)", "(45,2,core,,5.798366502076383,2)"]'),
	('call_denclue_attractors', '["(0,0,{10.001306809261841,9.928312160125596},10.305394966462808,15,15,1,4,)", "(1,1,{20.022410111987927,0.09897950071822739},8.969350237901828,15,15,1,4,)", "(2,2,{0.04103712646424204,-0.10254845965078431},8.804237270724476,15,15,1,4,)"]'),
	('call_denclue_hierarchy', '["(4,0.492,0,0,{9.994482711213415,9.472170275288708},4.267392220637752,7,)", "(4,0.492,1,0,{10.012723282862154,10.377792749695764},4.215742542946535,8,)", "(5,0.5850899005813387,0,0,{10.000845251600468,9.822955185023057},5.650130353732304,15,)", "(5,0.5850899005813387,1,1,{19.43345405765343,0.49048598408662314},4.326799370741756,7,)", "(5,0.5850899005813387,2,1,{20.625533629133358,-0.34806262161916784},4.1686226864514575,8,)", "(5,0.5850899005813387,3,2,{-0.6175000928921313,-0.41795037144026953},4.165666163628019,7,)", "(5,0.5850899005813387,4,2,{0.645737039734516,0.1868011085276607},4.072554775384196,4,)", "(5,0.5850899005813387,5,2,{0.5813834155247058,-0.13925016473843368},4.067796454620641,4,)", "(6,0.6957930726875629,0,0,{9.998341141261129,9.914567778548918},7.275014182371861,15,)", "(6,0.6957930726875629,1,1,{19.804956048510004,0.2797455734410723},5.57206871003152,15,)", "(6,0.6957930726875629,2,2,{0.24677852658941926,-0.1637673299415729},5.404164833896298,15,)", "(7,0.8274420726096551,0,0,{10.00217658277383,9.925797551708266},8.817372412328448,15,)", "(7,0.8274420726096551,1,1,{19.991463788554267,0.1413162508804876},7.213809378055609,15,)", "(7,0.8274420726096551,2,2,{0.0550455089192146,-0.1303397226183113},7.050793866274983,15,)", "(8,0.984,0,0,{9.995079812694971,9.92284230033185},10.271788459486487,15,)", "(8,0.984,1,1,{20.02341119627927,0.10013213782219625},8.82672395154053,15,)", "(8,0.984,2,2,{0.049427303289606726,-0.09812187186261431},8.655582555933446,15,)", "(9,1.1701798011626774,0,0,{10.00040048220846,9.926069179515695},11.385749087560894,15,)", "(9,1.1701798011626774,1,1,{20.03392203670835,0.08872706165930433},10.293898346643086,15,)", "(9,1.1701798011626774,2,2,{0.04466912459448451,-0.09031569210049648},10.15929535707797,15,)", "(10,1.3915861453751257,0,0,{9.999698775275329,9.929922962642056},12.311472507550214,15,)", "(10,1.3915861453751257,1,1,{20.02616629478191,0.08110841481945053},11.422153530579791,15,)", "(10,1.3915861453751257,2,2,{0.03295551691243569,-0.08226257160918603},11.309029001559876,15,)", "(11,1.6548841452193102,0,0,{10.001106075882404,9.933877377760107},13.093043580238218,15,)", "(11,1.6548841452193102,1,1,{20.018362037907288,0.07080079683170144},12.38263972959197,15,)", "(11,1.6548841452193102,2,2,{0.035520045644717585,-0.06959068909995612},12.28936590085433,15,)", "(12,1.968,0,0,{10.001121911869346,9.930033660381836},13.657933964104632,15,)", "(12,1.968,1,1,{20.019696026606034,0.062169778946189726},13.21020408863067,15,)", "(12,1.968,2,2,{0.027143268639284845,-0.08248333165302697},13.123420971664673,15,)", "(13,2.340359602325355,0,0,{10.001121911869346,9.930033660381836},14.062554282302111,15,)", "(13,2.340359602325355,1,1,{20.02959003587043,0.06617907002726489},13.799611597621883,15,)", "(13,2.340359602325355,2,2,{0.030754638265342065,-0.07292288334155335},13.721198387984007,15,)", "(14,2.7831722907502514,0,0,{10.001621333947059,9.93544655292772},14.383690115900936,15,)", "(14,2.7831722907502514,1,1,{20.02959003587043,0.06617907002726489},14.12303893741637,15,)", "(14,2.7831722907502514,2,2,{0.030754638265342065,-0.07292288334155335},14.083729716767614,15,)", "(15,3.3097682904386203,0,0,{10.00144812543051,9.928984482648282},14.560477936161888,15,)", "(15,3.3097682904386203,1,1,{20.026108437337474,0.06798502932190328},14.38806041127897,15,)", "(15,3.3097682904386203,2,2,{0.028639875042555517,-0.06681419035547556},14.345999884588597,15,)", "(16,3.936,0,0,{10.002510003197061,9.89409997833719},14.748801082273948,15,)", "(16,3.936,1,1,{20.01169321438792,0.08345142405788103},14.600748120300963,15,)", "(16,3.936,2,2,{0.051564619501501395,-0.04631983524261509},14.56172427419211,15,)", "(17,4.68071920465071,0,0,{10.005372841429075,9.68327873452868},15.207828458599785,15,)", "(17,4.68071920465071,1,1,{19.89979674075493,0.19426154724026923},15.035866201158482,15,)", "(17,4.68071920465071,2,2,{0.15456053298538508,0.05754295304444607},14.844216439666932,15,)", "(18,5.566344581500503,0,0,{10.020496402314688,8.915696147268337},16.46671707301739,15,)", "(18,5.566344581500503,1,0,{19.38960995739212,0.6479009133056127},15.561607201417583,15,)", "(18,5.566344581500503,2,0,{0.6433518244787119,0.49859602953583604},15.509075049895579,15,)", "(19,6.619536580877241,0,,{10.064456903615213,7.085174777206983},19.048859949673744,45,)"]'),
	('call_denclue_levels', '["(0,0.246,4,0,0,f,)", "(1,0.29254495029066935,4,0,0,f,)", "(2,0.3478965363437814,4,0,0,f,)", "(3,0.41372103630482754,4,0,0,f,)", "(4,0.492,4,2,1,f,)", "(5,0.5850899005813387,4,6,5,f,)", "(6,0.6957930726875629,4,3,3,f,)", "(7,0.8274420726096551,4,3,3,t,)", "(8,0.984,4,3,3,f,)", "(9,1.1701798011626774,4,3,3,f,)", "(10,1.3915861453751257,4,3,3,f,)", "(11,1.6548841452193102,4,3,3,f,)", "(12,1.968,4.470977925533036,3,3,f,)", "(13,2.340359602325355,5.349097742605752,3,3,f,)", "(14,2.7831722907502514,7.047625784915613,3,3,f,)", "(15,3.3097682904386203,9.832240039122482,3,3,f,)", "(16,3.936,11.25,3,3,f,)", "(17,4.68071920465071,11.25,3,2,f,)", "(18,5.566344581500503,11.25,3,0,f,)", "(19,6.619536580877241,11.25,1,0,f,)"]'),
	('call_gaussian_mixture', '["(1,0,member,,1,-3.974438855939673)", "(2,1,member,,1,-4.091785868105473)", "(3,2,member,,1,-3.098075806269131)", "(4,0,member,,1,-3.748152868533575)", "(5,1,member,,1,-4.158900513377625)", "(6,2,member,,1,-2.9988382451972364)", "(7,0,member,,1,-2.929354526491695)", "(8,1,member,,1,-3.37250242089373)", "(9,2,member,,1,-2.538795305055697)", "(10,0,member,,1,-2.519761665611594)", "(11,1,member,,1,-3.2733313629934697)", "(12,2,member,,1,-2.61429894443121)", "(13,0,member,,1,-2.401763239230205)", "(14,1,member,,1,-3.193840618592347)", "(15,2,member,,1,-2.958966565419408)", "(16,0,member,,1,-2.4629281187390673)", "(17,1,member,,1,-3.402775534602433)", "(18,2,member,,1,-3.3280996681851422)", "(19,0,member,,1,-2.967322207724606)", "(20,1,member,,1,-3.7486621251365504)", "(21,2,member,,1,-3.8556516909385397)", "(22,0,member,,1,-2.8535115177100296)", "(23,1,member,,1,-3.581976487147414)", "(24,2,member,,1,-3.7395659979824853)", "(25,0,member,,1,-2.9853537114547497)", "(26,1,member,,1,-3.4306048840430985)", "(27,2,member,,1,-3.635017808989586)", "(28,0,member,,1,-2.473307760463878)", "(29,1,member,,1,-2.8644382649724873)", "(30,2,member,,1,-3.2709083557779715)", "(31,0,member,,1,-2.40023734778474)", "(32,1,member,,1,-2.5666061676860354)", "(33,2,member,,1,-3.10741388366759)", "(34,0,member,,1,-2.4875493832603413)", "(35,1,member,,1,-2.6385635732354933)", "(36,2,member,,1,-3.4651813307684263)", "(37,0,member,,1,-2.874111676565457)", "(38,1,member,,1,-2.740519240233654)", "(39,2,member,,1,-3.5859491893260307)", "(40,0,member,,1,-3.7262636602110577)", "(41,1,member,,1,-3.3456406989505862)", "(42,2,member,,1,-4.254065277842923)", "(43,0,member,,1,-4.007782858775506)", "(44,1,member,,1,-3.201654573761708)", "(45,2,member,,1,-3.9042492960182735)"]'),
	('call_gaussian_mixture_components', '["(0,0.3333333333333333,{10.001333333333333,9.931333333333333},{0.5468199522730302,0.7080574772599186},{{0.29901206020387894,-0.007061777777777804},{-0.007061777777777804,0.5013453911036803}},15,-144.7787190980979,354.27070052229124,1,)", "(1,0.3333333333333333,{20.027333333333335,0.06733333333333331},{0.7653975395440469,0.7084678711395592},{{0.5858333935400808,-0.09921377777777793},{-0.09921377777777793,0.5019267244370191}},15,-144.7787190980979,354.27070052229124,1,)", "(2,0.3333333333333333,{0.02866666666666666,-0.06533333333333334},{0.7931532387925928,0.7094777829058733},{{0.6290920602071798,0.05337288888888887},{0.05337288888888887,0.5033587244370334}},15,-144.7787190980979,354.27070052229124,1,)"]'),
	('call_grid_cluster', '["(1,0,member,)", "(2,1,member,)", "(3,2,member,)", "(4,0,member,)", "(5,1,member,)", "(6,2,member,)", "(7,0,member,)", "(8,1,member,)", "(9,2,member,)", "(10,0,member,)", "(11,1,member,)", "(12,2,member,)", "(13,0,member,)", "(14,1,member,)", "(15,2,member,)", "(16,0,member,)", "(17,1,member,)", "(18,2,member,)", "(19,0,member,)", "(20,1,member,)", "(21,2,member,)", "(22,0,member,)", "(23,1,member,)", "(24,2,member,)", "(25,0,member,)", "(26,1,member,)", "(27,2,member,)", "(28,0,member,)", "(29,1,member,)", "(30,2,member,)", "(31,0,member,)", "(32,1,member,)", "(33,2,member,)", "(34,0,member,)", "(35,1,member,)", "(36,2,member,)", "(37,0,member,)", "(38,1,member,)", "(39,2,member,)", "(40,0,member,)", "(41,1,member,)", "(42,2,member,)", "(43,0,member,)", "(44,1,member,)", "(45,2,member,)"]'),
	('call_grid_cluster_blocks', '["(0,6,6,17.066666666666666,{-0.99,-1},{0.3837499999999999,0.49},2,)", "(1,6,6,17.066666666666666,{19.616249999999997,-1},{20.99,0.49},1,)", "(2,4,4,11.377777777777778,{0.3837499999999999,-1},{1.7574999999999998,0.49},2,)", "(3,3,3,8.533333333333333,{18.242499999999996,-1},{19.616249999999997,0.49},1,)", "(4,6,6,8.533333333333333,{18.242499999999996,0.49},{20.99,1.98},1,)", "(5,5,5,7.111111111111111,{-0.99,0.49},{1.7574999999999998,1.98},2,)", "(6,5,5,7.111111111111111,{7.2524999999999995,9.43},{10,10.92},0,)", "(7,5,5,7.111111111111111,{10,9.43},{12.747499999999999,10.92},0,)", "(8,3,3,4.266666666666667,{7.2524999999999995,7.9399999999999995},{10,9.43},0,)", "(9,2,2,2.8444444444444446,{10,7.9399999999999995},{12.747499999999999,9.43},0,)"]'),
	('call_grid_cluster_merges', '["(0,2,11.377777777777778,2,0,4,10,2,)", "(1,3,8.533333333333333,3,1,3,9,1,)", "(2,4,8.533333333333333,4,1,6,15,1,)", "(3,5,7.111111111111111,5,0,5,15,2,)", "(4,7,7.111111111111111,7,6,5,10,0,)", "(5,8,4.266666666666667,8,6,3,13,0,)", "(6,9,2.8444444444444446,9,6,2,15,0,)"]'),
	('call_hdbscan', '["(1,0,member,,0.7122091424842971,0.2877908575157029,1.133225485064645)", "(2,1,member,,0.7452151688706546,0.25478483112934536,1.1954915307102763)", "(3,2,member,,1,0,0.8935882720806042)", "(4,0,member,,0.8849944076654571,0.11500559233454288,0.9119758768739447)", "(5,1,member,,0.6534316651239098,0.3465683348760902,1.3634148304899725)", "(6,2,member,,0.9515955730899692,0.04840442691003077,0.9390420650854786)", "(7,0,member,,1,0,0.8070935509592425)", "(8,1,member,,1,0,0.8200000000000001)", "(9,2,member,,1,0,0.8352843827104635)", "(10,0,member,,0.9740292021741571,0.025970797825842884,0.8286132994346648)", "(11,1,member,,1,0,0.7510659092250159)", "(12,2,member,,1,0,0.83168503653727)", "(13,0,member,,0.9816361176401477,0.018363882359852313,0.8215229759416351)", "(14,1,member,,1,0,0.8200000000000001)", "(15,2,member,,1,0,0.8544003745317532)", "(16,0,member,,1,0,0.6381222453417534)", "(17,1,member,,0.878681803648088,0.12131819635191199,1.0139033484509266)", "(18,2,member,,1,0,0.8935882720806042)", "(19,0,member,,0.9816361176401477,0.018363882359852313,0.7993122043357032)", "(20,1,member,,0.8313093982561979,0.16869060174380213,1.0716809226630848)", "(21,2,member,,0.76531767396403,0.23468232603596995,1.1676043850551436)", "(22,0,member,,1,0,0.8070935509592425)", "(23,1,member,,0.881041837160079,0.118958162839921,1.011187420807834)", "(24,2,member,,0.8496503958311699,0.15034960416883014,1.0517128885774862)", "(25,0,member,,0.947883304326375,0.05211669567362498,0.8514693182963208)", "(26,1,member,,0.9678534153907103,0.03214658460928965,0.9204890004774653)", "(27,2,member,,0.7427508818311591,0.2572491181688409,1.2030793822520607)", "(28,0,member,,1,0,0.6488451279003339)", "(29,1,member,,1,0,0.8045495634204269)", "(30,2,member,,1,0,0.8300000000000001)", "(31,0,member,,0.9816361176401477,0.018363882359852313,0.7993122043357032)", "(32,1,member,,1,0,0.8381527307120106)", "(33,2,member,,1,0,0.761051903617618)", "(34,0,member,,0.9816361176401477,0.018363882359852313,0.822192191643778)", "(35,1,member,,1,0,0.8420213774008354)", "(36,2,member,,1,0,0.8300000000000001)", "(37,0,member,,1,0,0.8043009387039163)", "(38,1,member,,1,0,0.8381527307120106)", "(39,2,member,,1,0,0.8417244204607586)", "(40,0,member,,0.9100694034717396,0.08993059652826041,0.8868483523128412)", "(41,1,member,,0.8872680510006672,0.11273194899933281,1.004091629284898)", "(42,2,member,,0.6420556172101607,0.3579443827898393,1.3917614738165442)", "(43,0,member,,0.7078678711997902,0.2921321288002098,1.1401754250991378)", "(44,1,member,,1,0,0.890898422941696)", "(45,2,member,,0.8504195888149114,0.14958041118508858,1.0507616285342742)"]'),
	('call_hdbscan_tree', '["(0,,,,,45,3.8892978764963706,f,,)", "(1,0,,,11.570211752599864,30,0.00479049885957622,f,,)", "(2,0,,,11.570211752599864,15,14.148924214968382,t,2,)", "(3,1,,,11.548874404027432,15,16.126163051052202,t,0,)", "(4,1,,,11.548874404027432,15,14.241441344244082,t,1,)", "(,3,1,,1.133225485064645,1,,f,0,)", "(,4,2,,1.1954915307102763,1,,f,1,)", "(,2,3,,0.8935882720806042,1,,f,2,)", "(,3,4,,0.9119758768739447,1,,f,0,)", "(,4,5,,1.3634148304899725,1,,f,1,)", "(,2,6,,0.9390420650854786,1,,f,2,)", "(,3,7,,0.8070935509592425,1,,f,0,)", "(,4,8,,0.890898422941696,1,,f,1,)", "(,2,9,,0.8935882720806042,1,,f,2,)", "(,3,10,,0.8286132994346648,1,,f,0,)", "(,4,11,,0.890898422941696,1,,f,1,)", "(,2,12,,0.8935882720806042,1,,f,2,)", "(,3,13,,0.822192191643778,1,,f,0,)", "(,4,14,,0.890898422941696,1,,f,1,)", "(,2,15,,0.8935882720806042,1,,f,2,)", "(,3,16,,0.8070935509592425,1,,f,0,)", "(,4,17,,1.0139033484509266,1,,f,1,)", "(,2,18,,0.8935882720806042,1,,f,2,)", "(,3,19,,0.822192191643778,1,,f,0,)", "(,4,20,,1.0716809226630848,1,,f,1,)", "(,2,21,,1.1676043850551436,1,,f,2,)", "(,3,22,,0.8070935509592425,1,,f,0,)", "(,4,23,,1.011187420807834,1,,f,1,)", "(,2,24,,1.0517128885774862,1,,f,2,)", "(,3,25,,0.8514693182963208,1,,f,0,)", "(,4,26,,0.9204890004774653,1,,f,1,)", "(,2,27,,1.2030793822520607,1,,f,2,)", "(,3,28,,0.8070935509592425,1,,f,0,)", "(,4,29,,0.890898422941696,1,,f,1,)", "(,2,30,,0.8935882720806042,1,,f,2,)", "(,3,31,,0.822192191643778,1,,f,0,)", "(,4,32,,0.890898422941696,1,,f,1,)", "(,2,33,,0.8935882720806042,1,,f,2,)", "(,3,34,,0.822192191643778,1,,f,0,)", "(,4,35,,0.890898422941696,1,,f,1,)", "(,2,36,,0.8935882720806042,1,,f,2,)", "(,3,37,,0.8070935509592425,1,,f,0,)", "(,4,38,,0.890898422941696,1,,f,1,)", "(,2,39,,0.8935882720806042,1,,f,2,)", "(,3,40,,0.8868483523128412,1,,f,0,)", "(,4,41,,1.004091629284898,1,,f,1,)", "(,2,42,,1.3917614738165442,1,,f,2,)", "(,3,43,,1.1401754250991378,1,,f,0,)", "(,4,44,,0.890898422941696,1,,f,1,)", "(,2,45,,1.0507616285342742,1,,f,2,)"]'),
	('call_wavecluster_levels', '["(1,0,1,0,4,15,15,{8.85,8.84},{12.13,12.120000000000001},1.6400000000000001,1,)", "(1,1,0,2,4,15,15,{-0.99,-1},{2.29,2.2800000000000002},1.6400000000000001,1,)", "(1,2,2,1,4,15,15,{18.69,-1},{21.970000000000002,2.2800000000000002},1.6400000000000001,1,)", "(2,0,0,,1,15,15,{-0.99,-1},{2.29,2.2800000000000002},3.2800000000000002,15,)", "(2,1,0,,1,15,15,{8.85,8.84},{12.13,12.120000000000001},3.2800000000000002,15,)", "(2,2,1,,1,15,15,{18.69,-1},{21.970000000000002,2.2800000000000002},3.2800000000000002,15,)", "(3,0,,,2,30,30,{-0.99,-1},{12.13,12.120000000000001},6.5600000000000005,15,)", "(3,1,,,1,15,15,{18.69,-1},{25.250000000000004,5.5600000000000005},6.5600000000000005,15,)"]'),
	('call_k_distance', '["(1,1.1354734695271393,42,,)", "(2,0.9633794683301071,21,,)", "(3,0.9204890004774653,41,,)", "(4,0.917877987534291,24,,)", "(5,0.890898422941696,2,,)", "(6,0.8700574693662492,23,,)", "(7,0.8700574693662492,44,,)", "(8,0.850058821494136,1,,)", "(9,0.8499999999999998,20,,)", "(10,0.8417244204607586,3,,)", "(11,0.8352843827104635,45,,)", "(12,0.83168503653727,6,,)", "(13,0.8202438661763953,43,,)", "(14,0.8104936767180859,5,,)", "(15,0.8043009387039163,22,,)", "(16,0.7632168761236874,36,,)", "(17,0.761051903617618,39,,)", "(18,0.7510659092250159,11,,)", "(19,0.7510659092250159,17,,)", "(20,0.7440430095095296,8,,)", "(21,0.7440430095095296,32,,)", "(22,0.7433034373659263,34,,)", "(23,0.7433034373659263,40,,)", "(24,0.7424957912338637,35,,)", "(25,0.7410802925459562,27,,)", "(26,0.7410802925459562,33,,)", "(27,0.7308214556237385,12,,)", "(28,0.7308214556237385,18,,)", "(29,0.724223722339996,4,,)", "(30,0.724223722339996,10,,)", "(31,0.7184010022264702,38,,)", "(32,0.7116881339463236,26,,)", "(33,0.6981403870282825,9,,)", "(34,0.6854195795277523,13,,)", "(35,0.6854195795277523,19,,)", "(36,0.6723094525588643,29,,)", "(37,0.6628725367670626,7,,)", "(38,0.6579513659838389,25,,)", "(39,0.6579513659838389,31,,)", "(40,0.6576473218982959,37,,)", "(41,0.6021627686929839,15,,)", "(42,0.5614267539047266,16,,)", "(43,0.5614267539047266,28,,)", "(44,0.5557877292636099,14,,)", "(45,0.5521775076911409,30,,)"]'),
	('call_kmeans', '["(1,0,member,,1.2458799656824442)", "(2,1,member,,1.2553701534695731)", "(3,2,member,,0.851972352185732)", "(4,0,member,,1.1854549993802193)", "(5,1,member,,1.2881411240836775)", "(6,2,member,,0.788278856468671)", "(7,0,member,,0.8157962708639678)", "(8,1,member,,1.0252321146398424)", "(9,2,member,,0.44259487369627565)", "(10,0,member,,0.5838295032703368)", "(11,1,member,,1.0302398857655557)", "(12,2,member,,0.572331683165938)", "(13,0,member,,0.5384950221579481)", "(14,1,member,,1.070106329088633)", "(15,2,member,,0.8605096680972789)", "(16,0,member,,0.6413243242610469)", "(17,1,member,,1.1946997763269063)", "(18,2,member,,1.0913463652245738)", "(19,0,member,,0.9800086167421644)", "(20,1,member,,1.346873251481205)", "(21,2,member,,1.3311612307388696)", "(22,0,member,,0.9314022880701022)", "(23,1,member,,1.2731958040912483)", "(24,2,member,,1.3036552032224198)", "(25,0,member,,0.9973516041107184)", "(26,1,member,,1.181840748813289)", "(27,2,member,,1.2577639771523996)", "(28,0,member,,0.6677650950912463)", "(29,1,member,,0.8515285602308892)", "(30,2,member,,1.0888756688539891)", "(31,0,member,,0.5586861571779124)", "(32,1,member,,0.5782337089985514)", "(33,2,member,,0.9770279195373875)", "(34,0,member,,0.5549206149431541)", "(35,1,member,,0.5510059487478848)", "(36,2,member,,1.1117569678466401)", "(37,0,member,,0.7728886652609734)", "(38,1,member,,0.616269061007897)", "(39,2,member,,1.1384068790297353)", "(40,0,member,,1.1543642791116202)", "(41,1,member,,0.9754900762636642)", "(42,2,member,,1.3822675412363394)", "(43,0,member,,1.233549170303136)", "(44,1,member,,0.9326954963378395)", "(45,2,member,,1.2442629232691225)"]'),
	('call_kmeans_centres', '["(0,{10.001333333333333,9.931333333333333},15,15,0.894626427311671,)", "(1,{20.027333333333335,0.06733333333333331},15,15,1.042956907600267,)", "(2,{0.02866666666666667,-0.06533333333333333},15,15,1.0641662359696336,)"]'),
	('call_neural_gas', '["(1,0,member,,4,0.8701688787534406)", "(2,1,member,,5,1.2580727080640097)", "(3,2,member,,1,1.0903733592215101)", "(4,0,member,,2,0.8198523113951675)", "(5,1,member,,0,1.3207319230260182)", "(6,2,member,,1,0.9050906377264103)", "(7,0,member,,4,0.6934754236923658)", "(8,1,member,,0,1.1173440886763562)", "(9,2,member,,3,0.523130295550209)", "(10,0,member,,2,0.6674075310483082)", "(11,1,member,,5,0.9800166595835115)", "(12,2,member,,1,0.11985016687514455)", "(13,0,member,,2,0.4965207070203626)", "(14,1,member,,0,0.6638959349928247)", "(15,2,member,,3,0.5086757517399106)", "(16,0,member,,4,0.3149505954130265)", "(17,1,member,,5,0.641530376903383)", "(18,2,member,,1,0.6729889022116189)", "(19,0,member,,2,0.39020227126453316)", "(20,1,member,,0,0.7439810565464684)", "(21,2,member,,3,0.9433342948481915)", "(22,0,member,,4,0.23735360686932339)", "(23,1,member,,5,0.6062211491136335)", "(24,2,member,,1,0.8456146063662807)", "(25,0,member,,2,0.4036183996053696)", "(26,1,member,,0,0.5712554704333261)", "(27,2,member,,3,0.748050527596054)", "(28,0,member,,4,0.282427523663061)", "(29,1,member,,5,0.3624970091361486)", "(30,2,member,,1,0.44064051391128345)", "(31,0,member,,2,0.45810240394479473)", "(32,1,member,,0,0.37330659316438547)", "(33,2,member,,3,0.19013421682633372)", "(34,0,member,,2,0.6861179290034625)", "(35,1,member,,0,0.7989416827904278)", "(36,2,member,,1,0.6386619313063836)", "(37,0,member,,4,0.6918770682361292)", "(38,1,member,,5,0.6246059982590831)", "(39,2,member,,3,0.7816701115338274)", "(40,0,member,,2,0.7951935692018647)", "(41,1,member,,0,0.6382654718062076)", "(42,2,member,,1,1.1351163211318918)", "(43,0,member,,4,0.8579341585507383)", "(44,1,member,,5,0.4562782001349256)", "(45,2,member,,3,1.047906562278005)"]'),
	('call_neural_gas_edges', '["(0,5,1.346222665669103,)", "(1,3,1.4801016171850758,)", "(2,4,1.3016095437329647,)"]'),
	('call_neural_gas_units', '["(0,1,{20.33125,-0.4825},8,8,1.346222665669103,)", "(1,2,{-0.655,-0.16375},8,8,1.4801016171850758,)", "(2,0,{10.0025,10.53875},8,8,1.3016095437329647,)", "(3,2,{0.8099999999999999,0.04714285714285721},7,7,1.4801016171850758,)", "(4,0,{10,9.237142857142857},7,7,1.3016095437329647,)", "(5,1,{19.68,0.6957142857142857},7,7,1.346222665669103,)"]'),
	('call_optics', '["(1,,noise,,0,,0.850058821494136)", "(2,0,member,,24,0.7184010022264702,0.890898422941696)", "(3,1,member,,35,0.6981403870282825,0.8417244204607586)", "(4,,noise,,9,0.724223722339996,0.724223722339996)", "(5,,noise,,18,0.7510659092250159,0.8104936767180859)", "(6,2,member,,43,0.7632168761236874,0.83168503653727)", "(7,,noise,,1,0.850058821494136,0.6628725367670626)", "(8,0,member,,25,0.7184010022264702,0.7440430095095296)", "(9,1,member,,34,0.7410802925459562,0.6981403870282825)", "(10,,noise,,7,0.6576473218982959,0.724223722339996)", "(11,,noise,,17,0.7510659092250159,0.7510659092250159)", "(12,2,member,,39,0.7308214556237385,0.7308214556237385)", "(13,,noise,,13,0.6854195795277523,0.6854195795277523)", "(14,0,member,,27,0.7440430095095296,0.5557877292636099)", "(15,1,member,,31,0.9633794683301071,0.6021627686929839)", "(16,3,member,,3,0.5614267539047266,0.5614267539047266)", "(17,,noise,,16,0.8700574693662492,0.7510659092250159)", "(18,2,member,,38,0.8935882720806042,0.7308214556237385)", "(19,,noise,,11,0.6579513659838389,0.6854195795277523)", "(20,0,member,,28,0.5557877292636099,0.8499999999999998)", "(21,,noise,,30,11.570211752599864,0.9633794683301071)", "(22,3,member,,4,0.5614267539047266,0.8043009387039163)", "(23,,noise,,15,11.548874404027432,0.8700574693662492)", "(24,2,member,,40,0.7308214556237385,0.917877987534291)", "(25,,noise,,10,0.724223722339996,0.6579513659838389)", "(26,0,member,,29,0.5557877292636099,0.7116881339463236)", "(27,1,member,,32,0.6021627686929839,0.7410802925459562)", "(28,3,member,,2,0.6628725367670626,0.5614267539047266)", "(29,,noise,,19,0.7510659092250159,0.6723094525588643)", "(30,2,member,,41,0.7308214556237385,0.5521775076911409)", "(31,,noise,,12,0.6579513659838389,0.6579513659838389)", "(32,0,member,,26,0.7440430095095296,0.7440430095095296)", "(33,1,member,,33,0.6021627686929839,0.7410802925459562)", "(34,,noise,,8,0.6628725367670626,0.7433034373659263)", "(35,,noise,,20,0.7510659092250159,0.7424957912338637)", "(36,2,member,,42,0.7308214556237385,0.7632168761236874)", "(37,3,member,,5,0.5614267539047266,0.6576473218982959)", "(38,0,member,,23,0.8700574693662492,0.7184010022264702)", "(39,1,member,,36,0.6981403870282825,0.761051903617618)", "(40,,noise,,14,0.6854195795277523,0.7433034373659263)", "(41,,noise,,21,0.7424957912338637,0.9204890004774653)", "(42,2,member,,44,0.7632168761236874,1.1354734695271393)", "(43,,noise,,6,0.6381222453417534,0.8202438661763953)", "(44,,noise,,22,0.8045495634204269,0.8700574693662492)", "(45,1,member,,37,0.761051903617618,0.8352843827104635)"]'),
	('predict_grid_cluster', '["(1,0,member,,{})", "(2,1,member,,{})", "(3,2,member,,{})", "(4,0,member,,{})", "(5,1,member,,{})", "(6,2,member,,{})", "(7,0,member,,{})", "(8,1,member,,{})", "(9,2,member,,{})", "(10,0,member,,{})", "(11,1,member,,{})", "(12,2,member,,{})", "(13,0,member,,{})", "(14,1,member,,{})", "(15,2,member,,{})", "(16,0,member,,{})", "(17,1,member,,{})", "(18,2,member,,{})", "(19,0,member,,{})", "(20,1,member,,{})", "(21,2,member,,{})", "(22,0,member,,{})", "(23,1,member,,{})", "(24,2,member,,{})", "(25,0,member,,{})", "(26,1,member,,{})", "(27,2,member,,{})", "(28,0,member,,{})", "(29,1,member,,{})", "(30,2,member,,{})", "(31,0,member,,{})", "(32,1,member,,{})", "(33,2,member,,{})", "(34,0,member,,{})", "(35,1,member,,{})", "(36,2,member,,{})", "(37,0,member,,{})", "(38,1,member,,{})", "(39,2,member,,{})", "(40,0,member,,{})", "(41,1,member,,{})", "(42,2,member,,{})", "(43,0,member,,{})", "(44,1,member,,{})", "(45,2,member,,{})"]'),
	('call_single_linkage', '["(1,0,member,,0.8935882720806042)", "(2,1,member,,0.8935882720806042)", "(3,2,member,,0.8935882720806042)", "(4,0,member,,0.8935882720806042)", "(5,1,member,,0.8935882720806042)", "(6,2,member,,0.8935882720806042)", "(7,0,member,,0.8935882720806042)", "(8,1,member,,0.8935882720806042)", "(9,2,member,,0.8935882720806042)", "(10,0,member,,0.8935882720806042)", "(11,1,member,,0.8935882720806042)", "(12,2,member,,0.8935882720806042)", "(13,0,member,,0.8935882720806042)", "(14,1,member,,0.8935882720806042)", "(15,2,member,,0.8935882720806042)", "(16,0,member,,0.8935882720806042)", "(17,1,member,,0.8935882720806042)", "(18,2,member,,0.8935882720806042)", "(19,0,member,,0.8935882720806042)", "(20,1,member,,0.8935882720806042)", "(21,2,member,,0.8935882720806042)", "(22,0,member,,0.8935882720806042)", "(23,1,member,,0.8935882720806042)", "(24,2,member,,0.8935882720806042)", "(25,0,member,,0.8935882720806042)", "(26,1,member,,0.8935882720806042)", "(27,2,member,,0.8935882720806042)", "(28,0,member,,0.8935882720806042)", "(29,1,member,,0.8935882720806042)", "(30,2,member,,0.8935882720806042)", "(31,0,member,,0.8935882720806042)", "(32,1,member,,0.8935882720806042)", "(33,2,member,,0.8935882720806042)", "(34,0,member,,0.8935882720806042)", "(35,1,member,,0.8935882720806042)", "(36,2,member,,0.8935882720806042)", "(37,0,member,,0.8935882720806042)", "(38,1,member,,0.8935882720806042)", "(39,2,member,,0.8935882720806042)", "(40,0,member,,0.8935882720806042)", "(41,1,member,,0.8935882720806042)", "(42,2,member,,0.8935882720806042)", "(43,0,member,,0.8935882720806042)", "(44,1,member,,0.8935882720806042)", "(45,2,member,,0.8935882720806042)"]'),
	('call_som', '["(1,0,member,,21,0.010817149906356963)", "(2,1,member,,23,0.2756896248149816)", "(3,2,member,,1,0.6425463988796236)", "(4,0,member,,27,0.3209477137108294)", "(5,1,member,,6,0.37934738216124014)", "(6,2,member,,24,0.0051789452233587455)", "(7,0,member,,20,0.010722423541313031)", "(8,1,member,,23,0.2702688657649967)", "(9,2,member,,1,0.4991157065382479)", "(10,0,member,,26,0.10854205821988147)", "(11,1,member,,5,0.004217032760817452)", "(12,2,member,,8,0.27227430633920346)", "(13,0,member,,29,0.10131253230471532)", "(14,1,member,,15,0.2576844454772871)", "(15,2,member,,9,0.021875198407051513)", "(16,0,member,,19,0.22112435063429647)", "(17,1,member,,14,0.142589721119814)", "(18,2,member,,0,0.25741124952691047)", "(19,0,member,,28,0.30127629100987713)", "(20,1,member,,7,0.41244491360858154)", "(21,2,member,,3,0.12242626612259411)", "(22,0,member,,19,0.23498791943488806)", "(23,1,member,,14,0.23137525220324778)", "(24,2,member,,0,0.41329057721298007)", "(25,0,member,,27,0.3144003594789876)", "(26,1,member,,7,0.2617587507687934)", "(27,2,member,,3,0.11944396265123172)", "(28,0,member,,12,0.001352576335804205)", "(29,1,member,,14,0.24825666824948453)", "(30,2,member,,8,0.27990478005749503)", "(31,0,member,,26,0.1116852025451514)", "(32,1,member,,15,0.2342560148139305)", "(33,2,member,,2,0.004075873197361006)", "(34,0,member,,29,0.10117658477377225)", "(35,1,member,,6,0.36314867400488415)", "(36,2,member,,16,0.27881879835740553)", "(37,0,member,,18,0.25379136765338617)", "(38,1,member,,31,0.233841859093189)", "(39,2,member,,1,0.2304268134995693)", "(40,0,member,,28,0.30553863859408426)", "(41,1,member,,7,0.6609660547461254)", "(42,2,member,,16,0.28556098485877573)", "(43,0,member,,18,0.26245658102780645)", "(44,1,member,,31,0.23819513721462016)", "(45,2,member,,1,0.35079526890418805)"]'),
	('call_som_edges', '["(0,1,1.259575620219721,)", "(0,8,0.6650290694659005,)", "(1,2,0.7533894733368743,)", "(1,9,1.182584522683688,)", "(2,3,0.8505311614880992,)", "(2,10,6.210932808479004,)", "(3,4,7.121663178701694,)", "(3,11,7.408338150965128,)", "(4,5,11.57442195031063,)", "(4,12,7.012352735155106,)", "(5,6,0.5709402186633119,)", "(5,13,4.397866358722502,)", "(6,7,1.2568214444966141,)", "(6,14,1.2614881882852664,)", "(7,15,0.6661271136677738,)", "(8,9,1.6134827745719575,)", "(8,16,0.9638796907588558,)", "(9,10,6.110926189861115,)", "(9,17,4.540570412071345,)", "(10,11,1.7441546955303626,)", "(10,18,6.183018282697131,)", "(11,12,5.2018153757825685,)", "(11,19,4.799345249759496,)", "(12,13,8.405722850046688,)", "(12,20,0.40383968131926995,)", "(13,14,3.950641693056373,)", "(13,21,7.794176713366194,)", "(14,15,1.893144087748834,)", "(14,22,1.5815713978938544,)", "(15,23,0.9881257274615681,)", "(16,17,5.5769580738349465,)", "(16,24,0.6677916156508111,)", "(17,18,7.793168258261261,)", "(17,25,4.070140891458513,)", "(18,19,0.5849481297354486,)", "(18,26,1.0047845201297825,)", "(19,20,0.8471535597978165,)", "(19,27,1.7081149101053026,)", "(20,21,0.47390631266524197,)", "(20,28,1.4082287532916848,)", "(21,22,10.218028333404792,)", "(21,29,1.2196870552668413,)", "(22,23,2.945302822059726,)", "(22,30,4.545686531171659,)", "(23,31,0.7927712654407022,)", "(24,25,9.127367775040478,)", "(25,26,4.583060666610875,)", "(26,27,0.6379135425856031,)", "(27,28,0.8878599153357145,)", "(28,29,0.6651032632469142,)", "(29,30,6.748189770658749,)", "(30,31,6.733336279164224,)"]'),
	('call_som_units', '["(0,2,0,0,{-0.5025338371840804,-0.9008593652537908},2,2,0.9623023448428107,)", "(1,2,1,0,{0.7354141531271459,-0.6684469810392425},4,4,1.0651832054134278,)", "(2,2,2,0,{0.996278167266489,0.03833846353493768},1,1,2.6049511477679927,)", "(3,2,3,0,{0.9002628089329867,0.8834327231452986},2,2,5.1268441637183075,)", "(4,0,4,0,{7.767500279647352,2.7699999633178036},0,0,8.56947928805581,)", "(5,1,5,0,{19.002218365933043,-0.013586393438110463},1,1,5.514409509232148,)", "(6,1,6,0,{19.310561805557892,-0.4941038817021978},2,2,1.0297499504817307,)", "(7,1,7,0,{20.500924790826513,-0.8973855533027466},3,3,0.961474279082194,)", "(8,2,0,1,{-0.7615081786954545,-0.288326954949298},2,2,1.0807971782655714,)", "(9,2,1,1,{0.6404518521515064,0.5103186083314423},1,1,3.3618909747970265,)", "(10,2,2,1,{5.0338690063975395,4.757824300700456},0,0,5.062257994141904,)", "(11,0,3,1,{6.357679808471992,5.893430113582553},0,0,4.788413368009389,)", "(12,0,4,1,{10.271348741754176,9.320101776346558},1,1,5.255932660575907,)", "(13,1,5,1,{16.273622691709516,3.4354706017116907},0,0,6.137101903797939,)", "(14,1,6,1,{19.181076085485312,0.760721164860282},3,3,2.171711341746082,)", "(15,1,7,1,{20.760042186643652,-0.2837215517935303},2,2,1.1824656429593918,)", "(16,2,0,2,{-0.9529605726838405,0.6563476128747243},2,2,2.4028764600815378,)", "(17,2,1,2,{3.453984649302634,4.074138590644338},0,0,5.495209408906517,)", "(18,0,2,2,{9.26820116349144,9.263392663023627},2,2,3.8914797977059052,)", "(19,0,3,2,{9.848188583909872,9.18737354281448},2,2,1.9848904623495158,)", "(20,0,4,2,{10.651461681285838,9.456485944814341},1,1,0.7832820767685034,)", "(21,0,5,2,{10.836872181496004,9.020355070424804},1,1,4.926449603675768,)", "(22,1,6,2,{18.373545159687247,2.120596854221497},0,0,4.822647271132508,)", "(23,1,7,2,{20.946239461761493,0.686702596715844},2,2,1.5753999383206654,)", "(24,2,0,3,{-0.28517894522335735,0.6600000038380788},1,1,4.8975796953456445,)", "(25,0,1,3,{6.2492053116686215,7.032649757600607},0,0,5.926856444369956,)", "(26,0,2,3,{9.529084056391435,10.233718406310162},2,2,2.07525290977542,)", "(27,0,3,3,{9.559455941484101,10.870908516410775},2,2,1.0779627893422068,)", "(28,0,4,3,{10.447064950471239,10.849802203970803},2,2,0.9870639772914379,)", "(29,0,5,3,{10.475606743873932,10.185311634578692},2,2,2.8776600297241686,)", "(30,0,6,3,{15.324041044359442,5.491619056799554},0,0,6.009070860331544,)", "(31,1,7,3,{20.163042313535335,0.8095378779621775},2,2,3.763053772302463,)"]'),
	('call_sting', '["(1,0,core,)", "(2,1,core,)", "(3,2,core,)", "(4,0,core,)", "(5,1,core,)", "(6,2,core,)", "(7,0,core,)", "(8,1,core,)", "(9,2,core,)", "(10,0,core,)", "(11,1,core,)", "(12,2,core,)", "(13,0,core,)", "(14,1,core,)", "(15,2,core,)", "(16,0,core,)", "(17,1,core,)", "(18,2,core,)", "(19,0,core,)", "(20,1,core,)", "(21,2,core,)", "(22,0,core,)", "(23,1,core,)", "(24,2,core,)", "(25,0,core,)", "(26,1,core,)", "(27,2,core,)", "(28,0,core,)", "(29,1,core,)", "(30,2,core,)", "(31,0,core,)", "(32,1,core,)", "(33,2,core,)", "(34,0,core,)", "(35,1,core,)", "(36,2,core,)", "(37,0,core,)", "(38,1,core,)", "(39,2,core,)", "(40,0,core,)", "(41,1,core,)", "(42,2,core,)", "(43,0,core,)", "(44,1,core,)", "(45,2,core,)"]'),
	('call_sting_cells', '["(0,0,,{-0.99,-1},{25.250000000000004,25.240000000000002},45,45,{10.019111111111112,3.31111111111111},{8.195277996022998,4.734851034719852},{-0.99,-1},{20.99,10.92},{none,none},t,t,,)", "(1,1,0,{-0.99,-1},{12.13,12.120000000000001},30,30,{5.015,4.933},{5.032650560754906,5.048335138109064},{-0.99,-1},{10.84,10.92},{NULL,NULL},t,t,,)", "(1,2,0,{12.13,-1},{25.250000000000004,12.120000000000001},15,15,{20.027333333333335,0.06733333333333347},{0.7653972098779097,0.7084675167022284},{19,-0.95},{20.99,1},{NULL,NULL},t,t,,)", "(2,3,1,{-0.99,-1},{5.57,5.5600000000000005},15,15,{0.028666666666666618,-0.06533333333333313},{0.7931529206625639,0.7094774289730592},{-0.99,-1},{1,0.99},{NULL,NULL},t,t,,)", "(2,4,1,{5.57,5.5600000000000005},{12.13,12.120000000000001},15,15,{10.001333333333333,9.931333333333333},{0.5468194908336348,0.708057122617158},{9.17,9},{10.84,10.92},{NULL,NULL},t,t,,)", "(2,5,2,{18.69,-1},{25.250000000000004,5.5600000000000005},15,15,{20.027333333333335,0.06733333333333347},{0.7653972098779097,0.7084675167022284},{19,-0.95},{20.99,1},{NULL,NULL},t,t,,)", "(3,6,3,{-0.99,-1},{2.29,2.2800000000000002},15,15,{0.028666666666666618,-0.06533333333333313},{0.7931529206625639,0.7094774289730592},{-0.99,-1},{1,0.99},{NULL,NULL},t,t,,)", "(3,7,4,{8.85,8.84},{12.13,12.120000000000001},15,15,{10.001333333333333,9.931333333333333},{0.5468194908336348,0.708057122617158},{9.17,9},{10.84,10.92},{NULL,NULL},t,t,,)", "(3,8,5,{18.69,-1},{21.970000000000002,2.2800000000000002},15,15,{20.027333333333335,0.06733333333333347},{0.7653972098779097,0.7084675167022284},{19,-0.95},{20.99,1},{NULL,NULL},t,t,,)", "(4,9,6,{-0.99,-1},{0.6500000000000001,0.6400000000000001},7,7,{-0.5185714285714287,-0.4571428571428572},{0.5274853707227628,0.4540205875040812},{-0.99,-0.97},{0.41,0.38},{NULL,NULL},t,t,,)", "(4,10,6,{-0.99,0.6400000000000001},{0.6500000000000001,2.2800000000000002},2,2,{-0.6000000000000001,0.8},{0.32,0.13999999999999996},{-0.92,0.66},{-0.28,0.94},{NULL,NULL},t,t,,)", "(4,11,6,{0.6500000000000001,-1},{2.29,0.6400000000000001},4,4,{0.865,-0.2875},{0.13573871960498227,0.6062744840416756},{0.65,-1},{1,0.53},{NULL,NULL},t,t,,)", "(4,12,6,{0.6500000000000001,0.6400000000000001},{2.29,2.2800000000000002},2,2,{0.8999999999999999,0.885},{0.06,0.10499999999999998},{0.84,0.78},{0.96,0.99},{NULL,NULL},t,t,,)", "(4,13,7,{8.85,8.84},{10.49,10.48},8,8,{9.7475,9.6175},{0.4143594454094174,0.5135355391791303},{9.17,9},{10.42,10.32},{NULL,NULL},t,t,,)", "(4,14,7,{8.85,10.48},{10.49,12.120000000000001},3,3,{9.753333333333334,10.886666666666667},{0.38055515004033535,0.033993463423951986},{9.24,10.84},{10.15,10.92},{NULL,NULL},t,t,,)", "(4,15,7,{10.49,8.84},{12.13,10.48},3,3,{10.676666666666666,9.52},{0.12710450643291762,0.4477350406955733},{10.53,9.01},{10.84,10.1},{NULL,NULL},t,t,,)", "(4,16,7,{10.49,10.48},{12.13,12.120000000000001},1,1,{10.75,10.81},{0,0},{10.75,10.81},{10.75,10.81},{NULL,NULL},t,t,,)", "(4,17,8,{18.69,-1},{20.330000000000002,0.6400000000000001},6,6,{19.515,-0.1183333333333334},{0.4557685816288792,0.5849050255288365},{19,-0.89},{20.3,0.62},{NULL,NULL},t,t,,)", "(4,18,8,{18.69,0.6400000000000001},{20.330000000000002,2.2800000000000002},3,3,{19.403333333333332,0.91},{0.43835551274685236,0.12027745701779144},{19.04,0.74},{20.02,1},{NULL,NULL},t,t,,)", "(4,19,8,{20.330000000000002,-1},{21.970000000000002,0.6400000000000001},5,5,{20.84,-0.3939999999999999},{0.16757088052522634,0.4969346033433373},{20.55,-0.95},{20.99,0.42},{NULL,NULL},t,t,,)", "(4,20,8,{20.330000000000002,0.6400000000000001},{21.970000000000002,2.2800000000000002},1,1,{20.91,0.96},{0,0},{20.91,0.96},{20.91,0.96},{NULL,NULL},t,t,,)", "(5,21,9,{-0.99,-1},{-0.16999999999999993,-0.17999999999999994},3,3,{-0.8833333333333333,-0.75},{0.09977753031397177,0.2196967607104544},{-0.99,-0.97},{-0.75,-0.45},{NULL,NULL},t,t,2,)", "(5,22,9,{-0.99,-0.17999999999999994},{-0.16999999999999993,0.6400000000000001},2,2,{-0.765,0.125},{0.22499999999999998,0.255},{-0.99,-0.13},{-0.54,0.38},{NULL,NULL},t,t,2,)", "(5,23,10,{-0.99,0.6400000000000001},{-0.16999999999999993,1.46},2,2,{-0.6000000000000001,0.8},{0.32,0.13999999999999996},{-0.92,0.66},{-0.28,0.94},{NULL,NULL},t,t,2,)", "(5,24,9,{-0.16999999999999993,-1},{0.6500000000000001,-0.17999999999999994},2,2,{0.275,-0.6},{0.13499999999999998,0.31000000000000005},{0.14,-0.91},{0.41,-0.29},{NULL,NULL},t,t,2,)", "(5,25,11,{0.6500000000000001,-1},{1.47,-0.17999999999999994},2,2,{0.905,-0.86},{0.05499999999999999,0.14},{0.85,-1},{0.96,-0.72},{NULL,NULL},t,t,2,)", "(5,26,11,{0.6500000000000001,-0.17999999999999994},{1.47,0.6400000000000001},2,2,{0.825,0.28500000000000003},{0.175,0.24500000000000002},{0.65,0.04},{1,0.53},{NULL,NULL},t,t,2,)", "(5,27,12,{0.6500000000000001,0.6400000000000001},{1.47,1.46},2,2,{0.8999999999999999,0.885},{0.06,0.10499999999999998},{0.84,0.78},{0.96,0.99},{NULL,NULL},t,t,2,)", "(5,28,13,{8.85,8.84},{9.67,9.66},2,2,{9.265,9.26},{0.09499999999999975,0.2400000000000002},{9.17,9.02},{9.36,9.5},{NULL,NULL},t,t,0,)", "(5,29,13,{8.85,9.66},{9.67,10.48},2,2,{9.530000000000001,10.235},{0.0699999999999994,0.08499999999999996},{9.46,10.15},{9.6,10.32},{NULL,NULL},t,t,0,)", "(5,30,14,{8.85,10.48},{9.67,11.3},1,1,{9.24,10.84},{0,0},{9.24,10.84},{9.24,10.84},{NULL,NULL},t,t,0,)", "(5,31,13,{9.67,8.84},{10.49,9.66},3,3,{9.99,9.226666666666667},{0.22861904265976277,0.16110727964792754},{9.71,9},{10.27,9.36},{NULL,NULL},t,t,0,)", "(5,32,13,{9.67,9.66},{10.49,10.48},1,1,{10.42,10.27},{0,0},{10.42,10.27},{10.42,10.27},{NULL,NULL},t,t,0,)", "(5,33,14,{9.67,10.48},{10.49,11.3},2,2,{10.01,10.91},{0.14000000000000057,0.009999999999999787},{9.87,10.9},{10.15,10.92},{NULL,NULL},t,t,0,)", "(5,34,15,{10.49,8.84},{11.31,9.66},2,2,{10.75,9.23},{0.08999999999999986,0.21999999999999975},{10.66,9.01},{10.84,9.45},{NULL,NULL},t,t,0,)", "(5,35,15,{10.49,9.66},{11.31,10.48},1,1,{10.53,10.1},{0,0},{10.53,10.1},{10.53,10.1},{NULL,NULL},t,t,0,)", "(5,36,16,{10.49,10.48},{11.31,11.3},1,1,{10.75,10.81},{0,0},{10.75,10.81},{10.75,10.81},{NULL,NULL},t,t,0,)", "(5,37,17,{18.69,-1},{19.51,-0.17999999999999994},1,1,{19.04,-0.76},{0,0},{19.04,-0.76},{19.04,-0.76},{NULL,NULL},t,t,1,)", "(5,38,17,{18.69,-0.17999999999999994},{19.51,0.6400000000000001},2,2,{19.17,0.27999999999999997},{0.16999999999999993,0.29},{19,-0.01},{19.34,0.57},{NULL,NULL},t,t,1,)", "(5,39,18,{18.69,0.6400000000000001},{19.51,1.46},2,2,{19.095,0.865},{0.054999999999999716,0.125},{19.04,0.74},{19.15,0.99},{NULL,NULL},t,t,1,)", "(5,40,17,{19.51,-1},{20.330000000000002,-0.17999999999999994},2,2,{19.705,-0.565},{0.1349999999999998,0.325},{19.57,-0.89},{19.84,-0.24},{NULL,NULL},t,t,1,)", "(5,41,17,{19.51,-0.17999999999999994},{20.330000000000002,0.6400000000000001},1,1,{20.3,0.62},{0,0},{20.3,0.62},{20.3,0.62},{NULL,NULL},t,t,1,)", "(5,42,18,{19.51,0.6400000000000001},{20.330000000000002,1.46},1,1,{20.02,1},{0,0},{20.02,1},{20.02,1},{NULL,NULL},t,t,1,)", "(5,43,19,{20.330000000000002,-1},{21.150000000000002,-0.17999999999999994},3,3,{20.886666666666667,-0.7366666666666666},{0.09533566430716603,0.24087802353519552},{20.76,-0.95},{20.99,-0.4},{NULL,NULL},t,t,1,)", "(5,44,19,{20.330000000000002,-0.17999999999999994},{21.150000000000002,0.6400000000000001},2,2,{20.77,0.12},{0.21999999999999886,0.3},{20.55,-0.18},{20.99,0.42},{NULL,NULL},t,t,1,)", "(5,45,20,{20.330000000000002,0.6400000000000001},{21.150000000000002,1.46},1,1,{20.91,0.96},{0,0},{20.91,0.96},{20.91,0.96},{NULL,NULL},t,t,1,)"]'),
	('call_sting_regions', '["(0,9,15,15,{8.85,8.84},{11.31,11.3},1.6400000000000001,8,0.8200000000000001,)", "(1,9,15,15,{18.69,-1},{21.150000000000002,1.46},1.6400000000000001,8,0.8200000000000001,)", "(2,7,15,15,{-0.99,-1},{1.47,1.46},1.6400000000000001,8,0.8200000000000001,)"]'),
	('call_wavecluster', '["(1,0,member,)", "(2,1,member,)", "(3,2,member,)", "(4,0,member,)", "(5,1,member,)", "(6,2,member,)", "(7,0,member,)", "(8,1,member,)", "(9,2,member,)", "(10,0,member,)", "(11,1,member,)", "(12,2,member,)", "(13,0,member,)", "(14,1,member,)", "(15,2,member,)", "(16,0,member,)", "(17,1,member,)", "(18,2,member,)", "(19,0,member,)", "(20,1,member,)", "(21,2,member,)", "(22,0,member,)", "(23,1,member,)", "(24,2,member,)", "(25,0,member,)", "(26,1,member,)", "(27,2,member,)", "(28,0,member,)", "(29,1,member,)", "(30,2,member,)", "(31,0,member,)", "(32,1,member,)", "(33,2,member,)", "(34,0,member,)", "(35,1,member,)", "(36,2,member,)", "(37,0,member,)", "(38,1,member,)", "(39,2,member,)", "(40,0,member,)", "(41,1,member,)", "(42,2,member,)", "(43,0,member,)", "(44,1,member,)", "(45,2,member,)"]'),
	('call_wavecluster_cells', '["({0,0},7,2,{-0.99,-1},{0.6500000000000001,0.6400000000000001},)", "({0,1},2,2,{-0.99,0.6400000000000001},{0.6500000000000001,2.2800000000000002},)", "({1,0},4,2,{0.6500000000000001,-1},{2.29,0.6400000000000001},)", "({1,1},2,2,{0.6500000000000001,0.6400000000000001},{2.29,2.2800000000000002},)", "({6,6},8,0,{8.85,8.84},{10.49,10.48},)", "({6,7},3,0,{8.85,10.48},{10.49,12.120000000000001},)", "({7,6},3,0,{10.49,8.84},{12.13,10.48},)", "({7,7},1,0,{10.49,10.48},{12.13,12.120000000000001},)", "({12,0},6,1,{18.69,-1},{20.330000000000002,0.6400000000000001},)", "({12,1},3,1,{18.69,0.6400000000000001},{20.330000000000002,2.2800000000000002},)", "({13,0},5,1,{20.330000000000002,-1},{21.970000000000002,0.6400000000000001},)", "({13,1},1,1,{20.330000000000002,0.6400000000000001},{21.970000000000002,2.2800000000000002},)"]'),
	('predict_birch', '["(1,0,member,,{distance: 1.2458799656824442})", "(2,1,member,,{distance: 1.2553701534695731})", "(3,2,member,,{distance: 0.851972352185732})", "(4,0,member,,{distance: 1.1854549993802193})", "(5,1,member,,{distance: 1.2881411240836775})", "(6,2,member,,{distance: 0.788278856468671})", "(7,0,member,,{distance: 0.8157962708639678})", "(8,1,member,,{distance: 1.0252321146398424})", "(9,2,member,,{distance: 0.44259487369627565})", "(10,0,member,,{distance: 0.5838295032703368})", "(11,1,member,,{distance: 1.0302398857655557})", "(12,2,member,,{distance: 0.5723316831659381})", "(13,0,member,,{distance: 0.5384950221579481})", "(14,1,member,,{distance: 1.070106329088633})", "(15,2,member,,{distance: 0.8605096680972788})", "(16,0,member,,{distance: 0.6413243242610469})", "(17,1,member,,{distance: 1.1946997763269063})", "(18,2,member,,{distance: 1.0913463652245738})", "(19,0,member,,{distance: 0.9800086167421644})", "(20,1,member,,{distance: 1.346873251481205})", "(21,2,member,,{distance: 1.3311612307388694})", "(22,0,member,,{distance: 0.9314022880701022})", "(23,1,member,,{distance: 1.2731958040912483})", "(24,2,member,,{distance: 1.30365520322242})", "(25,0,member,,{distance: 0.9973516041107184})", "(26,1,member,,{distance: 1.181840748813289})", "(27,2,member,,{distance: 1.2577639771523996})", "(28,0,member,,{distance: 0.6677650950912463})", "(29,1,member,,{distance: 0.8515285602308892})", "(30,2,member,,{distance: 1.0888756688539891})", "(31,0,member,,{distance: 0.5586861571779124})", "(32,1,member,,{distance: 0.5782337089985514})", "(33,2,member,,{distance: 0.9770279195373874})", "(34,0,member,,{distance: 0.5549206149431541})", "(35,1,member,,{distance: 0.5510059487478848})", "(36,2,member,,{distance: 1.1117569678466401})", "(37,0,member,,{distance: 0.7728886652609734})", "(38,1,member,,{distance: 0.616269061007897})", "(39,2,member,,{distance: 1.1384068790297353})", "(40,0,member,,{distance: 1.1543642791116202})", "(41,1,member,,{distance: 0.9754900762636642})", "(42,2,member,,{distance: 1.3822675412363394})", "(43,0,member,,{distance: 1.233549170303136})", "(44,1,member,,{distance: 0.9326954963378395})", "(45,2,member,,{distance: 1.2442629232691225})"]'),
	('predict_clarans', '["(1,0,member,,{distance: 1.328156617270719})", "(2,1,member,,{distance: 1.1954915307102763})", "(3,2,member,,{distance: 0.6762396025078686})", "(4,0,member,,{distance: 1.3104579352272243})", "(5,1,member,,{distance: 1.61755989069957})", "(6,2,member,,{distance: 1.1741379816699569})", "(7,0,member,,{distance: 0.8544003745317534})", "(8,1,member,,{distance: 0.7440430095095296})", "(9,2,member,,{distance: 0.0})", "(10,0,member,,{distance: 0.9674709297958249})", "(11,1,member,,{distance: 1.5592947123619711})", "(12,2,member,,{distance: 0.9633794683301071})", "(13,0,member,,{distance: 0.0})", "(14,1,member,,{distance: 0.4919349550499517})", "(15,2,member,,{distance: 0.8544003745317532})", "(16,0,member,,{distance: 1.1542096863222033})", "(17,1,member,,{distance: 1.768191166135609})", "(18,2,member,,{distance: 1.279531164137865})", "(19,0,member,,{distance: 0.6854195795277523})", "(20,1,member,,{distance: 0.8499999999999998})", "(21,2,member,,{distance: 1.3502962637880622})", "(22,0,member,,{distance: 1.3408206442324786})", "(23,1,member,,{distance: 1.8245273360517253})", "(24,2,member,,{distance: 1.4848568954616468})", "(25,0,member,,{distance: 0.8514693182963208})", "(26,1,member,,{distance: 0.7116881339463236})", "(27,2,member,,{distance: 1.2030793822520607})", "(28,0,member,,{distance: 0.9617692030835666})", "(29,1,member,,{distance: 1.4235870187663282})", "(30,2,member,,{distance: 1.4091131963046828})", "(31,0,member,,{distance: 0.8215229759416351})", "(32,1,member,,{distance: 0.0})", "(33,2,member,,{distance: 0.6760177512462229})", "(34,0,member,,{distance: 0.2024845673131655})", "(35,1,member,,{distance: 0.9818350166906866})", "(36,2,member,,{distance: 1.5520631430454108})", "(37,0,member,,{distance: 1.310152662860325})", "(38,1,member,,{distance: 0.8381527307120106})", "(39,2,member,,{distance: 0.6981403870282825})", "(40,0,member,,{distance: 0.6328506932918705})", "(41,1,member,,{distance: 1.004091629284898})", "(42,2,member,,{distance: 1.811573901335521})", "(43,0,member,,{distance: 1.7677669529663689})", "(44,1,member,,{distance: 1.2935609765295184})", "(45,2,member,,{distance: 0.8352843827104635})"]'),
	('predict_clique', '["(1,1,member,,{dimensions: 2.0})", "(2,2,member,,{dimensions: 2.0})", "(3,4,member,,{dimensions: 2.0})", "(4,1,member,,{dimensions: 2.0})", "(5,2,member,,{dimensions: 2.0})", "(6,4,member,,{dimensions: 2.0})", "(7,1,member,,{dimensions: 2.0})", "(8,2,member,,{dimensions: 2.0})", "(9,4,member,,{dimensions: 2.0})", "(10,1,member,,{dimensions: 2.0})", "(11,2,member,,{dimensions: 2.0})", "(12,4,member,,{dimensions: 2.0})", "(13,1,member,,{dimensions: 2.0})", "(14,2,member,,{dimensions: 2.0})", "(15,4,member,,{dimensions: 2.0})", "(16,1,member,,{dimensions: 2.0})", "(17,2,member,,{dimensions: 2.0})", "(18,4,member,,{dimensions: 2.0})", "(19,1,member,,{dimensions: 2.0})", "(20,2,member,,{dimensions: 2.0})", "(21,4,member,,{dimensions: 2.0})", "(22,1,member,,{dimensions: 2.0})", "(23,2,member,,{dimensions: 2.0})", "(24,4,member,,{dimensions: 2.0})", "(25,1,member,,{dimensions: 2.0})", "(26,2,member,,{dimensions: 2.0})", "(27,4,member,,{dimensions: 2.0})", "(28,1,member,,{dimensions: 2.0})", "(29,2,member,,{dimensions: 2.0})", "(30,4,member,,{dimensions: 2.0})", "(31,1,member,,{dimensions: 2.0})", "(32,2,member,,{dimensions: 2.0})", "(33,4,member,,{dimensions: 2.0})", "(34,1,member,,{dimensions: 2.0})", "(35,2,member,,{dimensions: 2.0})", "(36,4,member,,{dimensions: 2.0})", "(37,1,member,,{dimensions: 2.0})", "(38,2,member,,{dimensions: 2.0})", "(39,4,member,,{dimensions: 2.0})", "(40,1,member,,{dimensions: 2.0})", "(41,2,member,,{dimensions: 2.0})", "(42,4,member,,{dimensions: 2.0})", "(43,1,member,,{dimensions: 2.0})", "(44,2,member,,{dimensions: 2.0})", "(45,4,member,,{dimensions: 2.0})"]'),
	('predict_dbscan', '["(1,0,core,,{})", "(2,1,core,,{})", "(3,2,core,,{})", "(4,0,core,,{})", "(5,1,core,,{})", "(6,2,core,,{})", "(7,0,core,,{})", "(8,1,core,,{})", "(9,2,core,,{})", "(10,0,core,,{})", "(11,1,core,,{})", "(12,2,core,,{})", "(13,0,core,,{})", "(14,1,core,,{})", "(15,2,core,,{})", "(16,0,core,,{})", "(17,1,core,,{})", "(18,2,core,,{})", "(19,0,core,,{})", "(20,1,core,,{})", "(21,2,core,,{})", "(22,0,core,,{})", "(23,1,core,,{})", "(24,2,core,,{})", "(25,0,core,,{})", "(26,1,core,,{})", "(27,2,core,,{})", "(28,0,core,,{})", "(29,1,core,,{})", "(30,2,core,,{})", "(31,0,core,,{})", "(32,1,core,,{})", "(33,2,core,,{})", "(34,0,core,,{})", "(35,1,core,,{})", "(36,2,core,,{})", "(37,0,core,,{})", "(38,1,core,,{})", "(39,2,core,,{})", "(40,0,core,,{})", "(41,1,core,,{})", "(42,2,core,,{})", "(43,0,core,,{})", "(44,1,core,,{})", "(45,2,core,,{})"]'),
	('predict_denclue', '["(1,0,core,,{density: 6.261738703175878, attractor: 0.0})", "(2,1,core,,{density: 5.645657059851143, attractor: 1.0})", "(3,2,core,,{density: 7.229047889076612, attractor: 2.0})", "(4,0,core,,{density: 6.549156829562684, attractor: 0.0})", "(5,1,core,,{density: 5.395703825594575, attractor: 1.0})", "(6,2,core,,{density: 7.2245955445035275, attractor: 2.0})", "(7,0,core,,{density: 8.255540344069601, attractor: 0.0})", "(8,1,core,,{density: 6.718554157697442, attractor: 1.0})", "(9,2,core,,{density: 8.429548165009509, attractor: 2.0})", "(10,0,core,,{density: 9.12629336760222, attractor: 0.0})", "(11,1,core,,{density: 6.823025460878855, attractor: 1.0})", "(12,2,core,,{density: 8.172053875953353, attractor: 2.0})", "(13,0,core,,{density: 9.340492085554025, attractor: 0.0})", "(14,1,core,,{density: 6.825991685474536, attractor: 1.0})", "(15,2,core,,{density: 7.359066513791139, attractor: 2.0})", "(16,0,core,,{density: 9.099801197431217, attractor: 0.0})", "(17,1,core,,{density: 6.46581509300219, attractor: 1.0})", "(18,2,core,,{density: 6.645955304676687, attractor: 2.0})", "(19,0,core,,{density: 7.784776493166596, attractor: 0.0})", "(20,1,core,,{density: 5.752896614860074, attractor: 1.0})", "(21,2,core,,{density: 5.613934227769192, attractor: 2.0})", "(22,0,core,,{density: 7.99100207420511, attractor: 0.0})", "(23,1,core,,{density: 6.118505920991341, attractor: 1.0})", "(24,2,core,,{density: 5.834671697031051, attractor: 2.0})", "(25,0,core,,{density: 7.717704217726712, attractor: 0.0})", "(26,1,core,,{density: 6.3708553890796775, attractor: 1.0})", "(27,2,core,,{density: 5.992133382131716, attractor: 2.0})", "(28,0,core,,{density: 9.027855491374329, attractor: 0.0})", "(29,1,core,,{density: 7.662920866379707, attractor: 1.0})", "(30,2,core,,{density: 6.709358946910225, attractor: 2.0})", "(31,0,core,,{density: 9.303764818690105, attractor: 0.0})", "(32,1,core,,{density: 8.29383253239401, attractor: 1.0})", "(33,2,core,,{density: 7.051012836049724, attractor: 2.0})", "(34,0,core,,{density: 9.216432144192593, attractor: 0.0})", "(35,1,core,,{density: 8.17730528780566, attractor: 1.0})", "(36,2,core,,{density: 6.333952455989866, attractor: 2.0})", "(37,0,core,,{density: 8.412220738244475, attractor: 0.0})", "(38,1,core,,{density: 8.07060780711956, attractor: 1.0})", "(39,2,core,,{density: 6.300253608869588, attractor: 2.0})", "(40,0,core,,{density: 6.665461037380934, attractor: 0.0})", "(41,1,core,,{density: 6.661733978374059, attractor: 1.0})", "(42,2,core,,{density: 5.034129472917112, attractor: 2.0})", "(43,0,core,,{density: 6.287403922945779, attractor: 0.0})", "(44,1,core,,{density: 7.076755690137432, attractor: 1.0})", "(45,2,core,,{density: 5.798366502076383, attractor: 2.0})"]'),
	('predict_gaussian_mixture', '["(1,0,member,,{log_density: -3.974438855939673, probability: 1.0})", "(2,1,member,,{log_density: -4.091785868105473, probability: 1.0})", "(3,2,member,,{log_density: -3.098075806269131, probability: 1.0})", "(4,0,member,,{log_density: -3.748152868533575, probability: 1.0})", "(5,1,member,,{log_density: -4.158900513377625, probability: 1.0})", "(6,2,member,,{log_density: -2.9988382451972364, probability: 1.0})", "(7,0,member,,{log_density: -2.929354526491695, probability: 1.0})", "(8,1,member,,{log_density: -3.37250242089373, probability: 1.0})", "(9,2,member,,{log_density: -2.538795305055697, probability: 1.0})", "(10,0,member,,{log_density: -2.519761665611594, probability: 1.0})", "(11,1,member,,{log_density: -3.2733313629934697, probability: 1.0})", "(12,2,member,,{log_density: -2.61429894443121, probability: 1.0})", "(13,0,member,,{log_density: -2.401763239230205, probability: 1.0})", "(14,1,member,,{log_density: -3.193840618592347, probability: 1.0})", "(15,2,member,,{log_density: -2.958966565419408, probability: 1.0})", "(16,0,member,,{log_density: -2.4629281187390673, probability: 1.0})", "(17,1,member,,{log_density: -3.402775534602433, probability: 1.0})", "(18,2,member,,{log_density: -3.3280996681851422, probability: 1.0})", "(19,0,member,,{log_density: -2.967322207724606, probability: 1.0})", "(20,1,member,,{log_density: -3.7486621251365504, probability: 1.0})", "(21,2,member,,{log_density: -3.8556516909385397, probability: 1.0})", "(22,0,member,,{log_density: -2.8535115177100296, probability: 1.0})", "(23,1,member,,{log_density: -3.581976487147414, probability: 1.0})", "(24,2,member,,{log_density: -3.7395659979824853, probability: 1.0})", "(25,0,member,,{log_density: -2.9853537114547497, probability: 1.0})", "(26,1,member,,{log_density: -3.4306048840430985, probability: 1.0})", "(27,2,member,,{log_density: -3.635017808989586, probability: 1.0})", "(28,0,member,,{log_density: -2.473307760463878, probability: 1.0})", "(29,1,member,,{log_density: -2.8644382649724873, probability: 1.0})", "(30,2,member,,{log_density: -3.2709083557779715, probability: 1.0})", "(31,0,member,,{log_density: -2.40023734778474, probability: 1.0})", "(32,1,member,,{log_density: -2.5666061676860354, probability: 1.0})", "(33,2,member,,{log_density: -3.10741388366759, probability: 1.0})", "(34,0,member,,{log_density: -2.4875493832603413, probability: 1.0})", "(35,1,member,,{log_density: -2.6385635732354933, probability: 1.0})", "(36,2,member,,{log_density: -3.4651813307684263, probability: 1.0})", "(37,0,member,,{log_density: -2.874111676565457, probability: 1.0})", "(38,1,member,,{log_density: -2.740519240233654, probability: 1.0})", "(39,2,member,,{log_density: -3.5859491893260307, probability: 1.0})", "(40,0,member,,{log_density: -3.7262636602110577, probability: 1.0})", "(41,1,member,,{log_density: -3.3456406989505862, probability: 1.0})", "(42,2,member,,{log_density: -4.254065277842923, probability: 1.0})", "(43,0,member,,{log_density: -4.007782858775506, probability: 1.0})", "(44,1,member,,{log_density: -3.201654573761708, probability: 1.0})", "(45,2,member,,{log_density: -3.9042492960182735, probability: 1.0})"]'),
	('predict_hdbscan', '["(1,0,member,,{probability: 0.7122091424842971, core_distance: 1.133225485064645, outlier_score: 0.2877908575157029})", "(2,1,member,,{probability: 0.7452151688706546, core_distance: 1.1954915307102763, outlier_score: 0.25478483112934536})", "(3,2,member,,{probability: 1.0, core_distance: 0.8935882720806042, outlier_score: 0.0})", "(4,0,member,,{probability: 0.8849944076654571, core_distance: 0.9119758768739447, outlier_score: 0.11500559233454288})", "(5,1,member,,{probability: 0.6534316651239098, core_distance: 1.3634148304899725, outlier_score: 0.3465683348760902})", "(6,2,member,,{probability: 0.9515955730899692, core_distance: 0.9390420650854786, outlier_score: 0.04840442691003077})", "(7,0,member,,{probability: 1.0, core_distance: 0.8070935509592425, outlier_score: 0.0})", "(8,1,member,,{probability: 1.0, core_distance: 0.8200000000000001, outlier_score: 0.0})", "(9,2,member,,{probability: 1.0, core_distance: 0.8352843827104635, outlier_score: 0.0})", "(10,0,member,,{probability: 0.9740292021741571, core_distance: 0.8286132994346648, outlier_score: 0.025970797825842884})", "(11,1,member,,{probability: 1.0, core_distance: 0.7510659092250159, outlier_score: 0.0})", "(12,2,member,,{probability: 1.0, core_distance: 0.83168503653727, outlier_score: 0.0})", "(13,0,member,,{probability: 0.9816361176401477, core_distance: 0.8215229759416351, outlier_score: 0.018363882359852313})", "(14,1,member,,{probability: 1.0, core_distance: 0.8200000000000001, outlier_score: 0.0})", "(15,2,member,,{probability: 1.0, core_distance: 0.8544003745317532, outlier_score: 0.0})", "(16,0,member,,{probability: 1.0, core_distance: 0.6381222453417534, outlier_score: 0.0})", "(17,1,member,,{probability: 0.878681803648088, core_distance: 1.0139033484509266, outlier_score: 0.12131819635191199})", "(18,2,member,,{probability: 1.0, core_distance: 0.8935882720806042, outlier_score: 0.0})", "(19,0,member,,{probability: 0.9816361176401477, core_distance: 0.7993122043357032, outlier_score: 0.018363882359852313})", "(20,1,member,,{probability: 0.8313093982561979, core_distance: 1.0716809226630848, outlier_score: 0.16869060174380213})", "(21,2,member,,{probability: 0.76531767396403, core_distance: 1.1676043850551436, outlier_score: 0.23468232603596995})", "(22,0,member,,{probability: 1.0, core_distance: 0.8070935509592425, outlier_score: 0.0})", "(23,1,member,,{probability: 0.881041837160079, core_distance: 1.011187420807834, outlier_score: 0.118958162839921})", "(24,2,member,,{probability: 0.8496503958311699, core_distance: 1.0517128885774862, outlier_score: 0.15034960416883014})", "(25,0,member,,{probability: 0.947883304326375, core_distance: 0.8514693182963208, outlier_score: 0.05211669567362498})", "(26,1,member,,{probability: 0.9678534153907103, core_distance: 0.9204890004774653, outlier_score: 0.03214658460928965})", "(27,2,member,,{probability: 0.7427508818311591, core_distance: 1.2030793822520607, outlier_score: 0.2572491181688409})", "(28,0,member,,{probability: 1.0, core_distance: 0.6488451279003339, outlier_score: 0.0})", "(29,1,member,,{probability: 1.0, core_distance: 0.8045495634204269, outlier_score: 0.0})", "(30,2,member,,{probability: 1.0, core_distance: 0.8300000000000001, outlier_score: 0.0})", "(31,0,member,,{probability: 0.9816361176401477, core_distance: 0.7993122043357032, outlier_score: 0.018363882359852313})", "(32,1,member,,{probability: 1.0, core_distance: 0.8381527307120106, outlier_score: 0.0})", "(33,2,member,,{probability: 1.0, core_distance: 0.761051903617618, outlier_score: 0.0})", "(34,0,member,,{probability: 0.9816361176401477, core_distance: 0.822192191643778, outlier_score: 0.018363882359852313})", "(35,1,member,,{probability: 1.0, core_distance: 0.8420213774008354, outlier_score: 0.0})", "(36,2,member,,{probability: 1.0, core_distance: 0.8300000000000001, outlier_score: 0.0})", "(37,0,member,,{probability: 1.0, core_distance: 0.8043009387039163, outlier_score: 0.0})", "(38,1,member,,{probability: 1.0, core_distance: 0.8381527307120106, outlier_score: 0.0})", "(39,2,member,,{probability: 1.0, core_distance: 0.8417244204607586, outlier_score: 0.0})", "(40,0,member,,{probability: 0.9100694034717396, core_distance: 0.8868483523128412, outlier_score: 0.08993059652826041})", "(41,1,member,,{probability: 0.8872680510006672, core_distance: 1.004091629284898, outlier_score: 0.11273194899933281})", "(42,2,member,,{probability: 0.6420556172101607, core_distance: 1.3917614738165442, outlier_score: 0.3579443827898393})", "(43,0,member,,{probability: 0.7078678711997902, core_distance: 1.1401754250991378, outlier_score: 0.2921321288002098})", "(44,1,member,,{probability: 1.0, core_distance: 0.890898422941696, outlier_score: 0.0})", "(45,2,member,,{probability: 0.8504195888149114, core_distance: 1.0507616285342742, outlier_score: 0.14958041118508858})"]'),
	('predict_kmeans', '["(1,0,member,,{distance: 1.2458799656824442})", "(2,1,member,,{distance: 1.2553701534695731})", "(3,2,member,,{distance: 0.851972352185732})", "(4,0,member,,{distance: 1.1854549993802193})", "(5,1,member,,{distance: 1.2881411240836775})", "(6,2,member,,{distance: 0.788278856468671})", "(7,0,member,,{distance: 0.8157962708639678})", "(8,1,member,,{distance: 1.0252321146398424})", "(9,2,member,,{distance: 0.44259487369627565})", "(10,0,member,,{distance: 0.5838295032703368})", "(11,1,member,,{distance: 1.0302398857655557})", "(12,2,member,,{distance: 0.572331683165938})", "(13,0,member,,{distance: 0.5384950221579481})", "(14,1,member,,{distance: 1.070106329088633})", "(15,2,member,,{distance: 0.8605096680972789})", "(16,0,member,,{distance: 0.6413243242610469})", "(17,1,member,,{distance: 1.1946997763269063})", "(18,2,member,,{distance: 1.0913463652245738})", "(19,0,member,,{distance: 0.9800086167421644})", "(20,1,member,,{distance: 1.346873251481205})", "(21,2,member,,{distance: 1.3311612307388696})", "(22,0,member,,{distance: 0.9314022880701022})", "(23,1,member,,{distance: 1.2731958040912483})", "(24,2,member,,{distance: 1.3036552032224198})", "(25,0,member,,{distance: 0.9973516041107184})", "(26,1,member,,{distance: 1.181840748813289})", "(27,2,member,,{distance: 1.2577639771523996})", "(28,0,member,,{distance: 0.6677650950912463})", "(29,1,member,,{distance: 0.8515285602308892})", "(30,2,member,,{distance: 1.0888756688539891})", "(31,0,member,,{distance: 0.5586861571779124})", "(32,1,member,,{distance: 0.5782337089985514})", "(33,2,member,,{distance: 0.9770279195373875})", "(34,0,member,,{distance: 0.5549206149431541})", "(35,1,member,,{distance: 0.5510059487478848})", "(36,2,member,,{distance: 1.1117569678466401})", "(37,0,member,,{distance: 0.7728886652609734})", "(38,1,member,,{distance: 0.616269061007897})", "(39,2,member,,{distance: 1.1384068790297353})", "(40,0,member,,{distance: 1.1543642791116202})", "(41,1,member,,{distance: 0.9754900762636642})", "(42,2,member,,{distance: 1.3822675412363394})", "(43,0,member,,{distance: 1.233549170303136})", "(44,1,member,,{distance: 0.9326954963378395})", "(45,2,member,,{distance: 1.2442629232691225})"]'),
	('predict_neural_gas', '["(1,0,member,,{unit: 4.0, distance: 0.8701688787534406})", "(2,1,member,,{unit: 5.0, distance: 1.2580727080640097})", "(3,2,member,,{unit: 1.0, distance: 1.0903733592215101})", "(4,0,member,,{unit: 2.0, distance: 0.8198523113951675})", "(5,1,member,,{unit: 0.0, distance: 1.3207319230260182})", "(6,2,member,,{unit: 1.0, distance: 0.9050906377264103})", "(7,0,member,,{unit: 4.0, distance: 0.6934754236923658})", "(8,1,member,,{unit: 0.0, distance: 1.1173440886763562})", "(9,2,member,,{unit: 3.0, distance: 0.523130295550209})", "(10,0,member,,{unit: 2.0, distance: 0.6674075310483082})", "(11,1,member,,{unit: 5.0, distance: 0.9800166595835115})", "(12,2,member,,{unit: 1.0, distance: 0.11985016687514455})", "(13,0,member,,{unit: 2.0, distance: 0.4965207070203626})", "(14,1,member,,{unit: 0.0, distance: 0.6638959349928247})", "(15,2,member,,{unit: 3.0, distance: 0.5086757517399106})", "(16,0,member,,{unit: 4.0, distance: 0.3149505954130265})", "(17,1,member,,{unit: 5.0, distance: 0.641530376903383})", "(18,2,member,,{unit: 1.0, distance: 0.6729889022116189})", "(19,0,member,,{unit: 2.0, distance: 0.39020227126453316})", "(20,1,member,,{unit: 0.0, distance: 0.7439810565464684})", "(21,2,member,,{unit: 3.0, distance: 0.9433342948481915})", "(22,0,member,,{unit: 4.0, distance: 0.23735360686932339})", "(23,1,member,,{unit: 5.0, distance: 0.6062211491136335})", "(24,2,member,,{unit: 1.0, distance: 0.8456146063662807})", "(25,0,member,,{unit: 2.0, distance: 0.4036183996053696})", "(26,1,member,,{unit: 0.0, distance: 0.5712554704333261})", "(27,2,member,,{unit: 3.0, distance: 0.748050527596054})", "(28,0,member,,{unit: 4.0, distance: 0.282427523663061})", "(29,1,member,,{unit: 5.0, distance: 0.3624970091361486})", "(30,2,member,,{unit: 1.0, distance: 0.44064051391128345})", "(31,0,member,,{unit: 2.0, distance: 0.45810240394479473})", "(32,1,member,,{unit: 0.0, distance: 0.37330659316438547})", "(33,2,member,,{unit: 3.0, distance: 0.19013421682633372})", "(34,0,member,,{unit: 2.0, distance: 0.6861179290034625})", "(35,1,member,,{unit: 0.0, distance: 0.7989416827904278})", "(36,2,member,,{unit: 1.0, distance: 0.6386619313063836})", "(37,0,member,,{unit: 4.0, distance: 0.6918770682361292})", "(38,1,member,,{unit: 5.0, distance: 0.6246059982590831})", "(39,2,member,,{unit: 3.0, distance: 0.7816701115338274})", "(40,0,member,,{unit: 2.0, distance: 0.7951935692018647})", "(41,1,member,,{unit: 0.0, distance: 0.6382654718062076})", "(42,2,member,,{unit: 1.0, distance: 1.1351163211318918})", "(43,0,member,,{unit: 4.0, distance: 0.8579341585507383})", "(44,1,member,,{unit: 5.0, distance: 0.4562782001349256})", "(45,2,member,,{unit: 3.0, distance: 1.047906562278005})"]'),
	('predict_som', '["(1,0,member,,{unit: 21.0, distance: 0.010817149906356963})", "(2,1,member,,{unit: 23.0, distance: 0.2756896248149816})", "(3,2,member,,{unit: 1.0, distance: 0.6425463988796236})", "(4,0,member,,{unit: 27.0, distance: 0.3209477137108294})", "(5,1,member,,{unit: 6.0, distance: 0.37934738216124014})", "(6,2,member,,{unit: 24.0, distance: 0.0051789452233587455})", "(7,0,member,,{unit: 20.0, distance: 0.010722423541313031})", "(8,1,member,,{unit: 23.0, distance: 0.2702688657649967})", "(9,2,member,,{unit: 1.0, distance: 0.4991157065382479})", "(10,0,member,,{unit: 26.0, distance: 0.10854205821988147})", "(11,1,member,,{unit: 5.0, distance: 0.004217032760817452})", "(12,2,member,,{unit: 8.0, distance: 0.27227430633920346})", "(13,0,member,,{unit: 29.0, distance: 0.10131253230471532})", "(14,1,member,,{unit: 15.0, distance: 0.2576844454772871})", "(15,2,member,,{unit: 9.0, distance: 0.021875198407051513})", "(16,0,member,,{unit: 19.0, distance: 0.22112435063429647})", "(17,1,member,,{unit: 14.0, distance: 0.142589721119814})", "(18,2,member,,{unit: 0.0, distance: 0.25741124952691047})", "(19,0,member,,{unit: 28.0, distance: 0.30127629100987713})", "(20,1,member,,{unit: 7.0, distance: 0.41244491360858154})", "(21,2,member,,{unit: 3.0, distance: 0.12242626612259411})", "(22,0,member,,{unit: 19.0, distance: 0.23498791943488806})", "(23,1,member,,{unit: 14.0, distance: 0.23137525220324778})", "(24,2,member,,{unit: 0.0, distance: 0.41329057721298007})", "(25,0,member,,{unit: 27.0, distance: 0.3144003594789876})", "(26,1,member,,{unit: 7.0, distance: 0.2617587507687934})", "(27,2,member,,{unit: 3.0, distance: 0.11944396265123172})", "(28,0,member,,{unit: 12.0, distance: 0.001352576335804205})", "(29,1,member,,{unit: 14.0, distance: 0.24825666824948453})", "(30,2,member,,{unit: 8.0, distance: 0.27990478005749503})", "(31,0,member,,{unit: 26.0, distance: 0.1116852025451514})", "(32,1,member,,{unit: 15.0, distance: 0.2342560148139305})", "(33,2,member,,{unit: 2.0, distance: 0.004075873197361006})", "(34,0,member,,{unit: 29.0, distance: 0.10117658477377225})", "(35,1,member,,{unit: 6.0, distance: 0.36314867400488415})", "(36,2,member,,{unit: 16.0, distance: 0.27881879835740553})", "(37,0,member,,{unit: 18.0, distance: 0.25379136765338617})", "(38,1,member,,{unit: 31.0, distance: 0.233841859093189})", "(39,2,member,,{unit: 1.0, distance: 0.2304268134995693})", "(40,0,member,,{unit: 28.0, distance: 0.30553863859408426})", "(41,1,member,,{unit: 7.0, distance: 0.6609660547461254})", "(42,2,member,,{unit: 16.0, distance: 0.28556098485877573})", "(43,0,member,,{unit: 18.0, distance: 0.26245658102780645})", "(44,1,member,,{unit: 31.0, distance: 0.23819513721462016})", "(45,2,member,,{unit: 1.0, distance: 0.35079526890418805})"]'),
	('predict_sting', '["(1,0,core,,{})", "(2,1,core,,{})", "(3,2,core,,{})", "(4,0,core,,{})", "(5,1,core,,{})", "(6,2,core,,{})", "(7,0,core,,{})", "(8,1,core,,{})", "(9,2,core,,{})", "(10,0,core,,{})", "(11,1,core,,{})", "(12,2,core,,{})", "(13,0,core,,{})", "(14,1,core,,{})", "(15,2,core,,{})", "(16,0,core,,{})", "(17,1,core,,{})", "(18,2,core,,{})", "(19,0,core,,{})", "(20,1,core,,{})", "(21,2,core,,{})", "(22,0,core,,{})", "(23,1,core,,{})", "(24,2,core,,{})", "(25,0,core,,{})", "(26,1,core,,{})", "(27,2,core,,{})", "(28,0,core,,{})", "(29,1,core,,{})", "(30,2,core,,{})", "(31,0,core,,{})", "(32,1,core,,{})", "(33,2,core,,{})", "(34,0,core,,{})", "(35,1,core,,{})", "(36,2,core,,{})", "(37,0,core,,{})", "(38,1,core,,{})", "(39,2,core,,{})", "(40,0,core,,{})", "(41,1,core,,{})", "(42,2,core,,{})", "(43,0,core,,{})", "(44,1,core,,{})", "(45,2,core,,{})"]'),
	('predict_wavecluster', '["(1,0,member,,{})", "(2,1,member,,{})", "(3,2,member,,{})", "(4,0,member,,{})", "(5,1,member,,{})", "(6,2,member,,{})", "(7,0,member,,{})", "(8,1,member,,{})", "(9,2,member,,{})", "(10,0,member,,{})", "(11,1,member,,{})", "(12,2,member,,{})", "(13,0,member,,{})", "(14,1,member,,{})", "(15,2,member,,{})", "(16,0,member,,{})", "(17,1,member,,{})", "(18,2,member,,{})", "(19,0,member,,{})", "(20,1,member,,{})", "(21,2,member,,{})", "(22,0,member,,{})", "(23,1,member,,{})", "(24,2,member,,{})", "(25,0,member,,{})", "(26,1,member,,{})", "(27,2,member,,{})", "(28,0,member,,{})", "(29,1,member,,{})", "(30,2,member,,{})", "(31,0,member,,{})", "(32,1,member,,{})", "(33,2,member,,{})", "(34,0,member,,{})", "(35,1,member,,{})", "(36,2,member,,{})", "(37,0,member,,{})", "(38,1,member,,{})", "(39,2,member,,{})", "(40,0,member,,{})", "(41,1,member,,{})", "(42,2,member,,{})", "(43,0,member,,{})", "(44,1,member,,{})", "(45,2,member,,{})"]');
INSERT INTO public.shop_labels VALUES
	(0, 0, 'core', true),
	(1, 0, 'core', true),
	(2, 0, 'core', true),
	(3, 0, 'core', true),
	(10, 1, 'core', true),
	(11, 1, 'core', true),
	(12, 1, 'core', true),
	(50, NULL, 'noise', true);
INSERT INTO public.shop_labels_model VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": "public.shop_labels.\"cluster\"", "algorithm": "dbscan", "arguments": {"eps": 1, "rho": 0, "method": "auto", "metric": "euclidean", "borders": true, "missing": "skip", "options": {}, "features": "\"x\"", "time_eps": null, "id_column": null, "min_points": 2, "standardize": false, "time_column": null, "partition_by": null, "weight_column": null}, "dimensions": 1}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.features', 0, '[["float8", 7, 1]]', '\x0000000000000000000000000000f03f00000000000000400000000000000840000000000000244000000000000026400000000000002840'),
	('model.starts', 0, '[["int8", 2]]', '\x00000000000000000700000000000000'),
	('model.labels', 0, '[["int8", 7]]', '\x0000000000000000000000000000000000000000000000000000000000000000010000000000000001000000000000000100000000000000');
INSERT INTO public.shop_model VALUES
	('header', 0, '[{"srid": null, "format": 1, "labelled": "public.shops.\"cluster\"", "algorithm": "dbscan", "arguments": {"eps": 1, "rho": 0, "method": "auto", "metric": "euclidean", "borders": true, "missing": "skip", "options": {}, "features": "\"x\"", "time_eps": null, "id_column": null, "min_points": 2, "standardize": false, "time_column": null, "partition_by": null, "weight_column": null}, "dimensions": 1}]', '\x'),
	('partitions', 0, '[[]]', '\x'),
	('model.features', 0, '[["float8", 7, 1]]', '\x0000000000000000000000000000f03f00000000000000400000000000000840000000000000244000000000000026400000000000002840'),
	('model.starts', 0, '[["int8", 2]]', '\x00000000000000000700000000000000'),
	('model.labels', 0, '[["int8", 7]]', '\x0000000000000000000000000000000000000000000000000000000000000000010000000000000001000000000000000100000000000000');
INSERT INTO public.shops VALUES
	(0, 0, 0, 'core'),
	(1, 1, 0, 'core'),
	(2, 2, 0, 'core'),
	(3, 3, 0, 'core'),
	(10, 10, 1, 'core'),
	(11, 11, 1, 'core'),
	(12, 12, 1, 'core'),
	(50, 50, NULL, 'noise');
INSERT INTO public.trees VALUES
	('\x504743465a0f1b30e902a4dee2f5793cf157cf4eb0d775c21ad254128aa526a4ac26068f010000000200000010000000102700000700000000000000000000000000f03f0000000000002640787399e5defa2540a898b48a49aba83ffd1af1af11ffaabf0000000000002240d40d506926d41140610bb6600b362440badcfe2043e522400000000000002040f8b27bf2b04814400000000000a834407a14ae47e17ac4bf0000000000001c407335c2df70a10c40bd318289fe4e3340cb1b2398e8efd43f0000000000001840e401065c6a570040703d0ad7a3b02340d169039d365025400000000000000040fba9f1d24d62c43f90c2f5285c8feebf1e85eb51b81ee53f00000000000000405fba490c022ba73ff6285c8fc2f5ec3f85eb51b81e85ebbf');
ALTER TABLE ONLY public.model_birch
    ADD CONSTRAINT model_birch_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_clarans
    ADD CONSTRAINT model_clarans_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_clique
    ADD CONSTRAINT model_clique_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_dbscan
    ADD CONSTRAINT model_dbscan_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_denclue
    ADD CONSTRAINT model_denclue_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_gaussian_mixture
    ADD CONSTRAINT model_gaussian_mixture_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_grid_cluster
    ADD CONSTRAINT model_grid_cluster_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_hdbscan
    ADD CONSTRAINT model_hdbscan_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_kmeans
    ADD CONSTRAINT model_kmeans_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_neural_gas
    ADD CONSTRAINT model_neural_gas_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_som
    ADD CONSTRAINT model_som_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_sting
    ADD CONSTRAINT model_sting_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.model_wavecluster
    ADD CONSTRAINT model_wavecluster_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.points
    ADD CONSTRAINT points_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.refitted
    ADD CONSTRAINT refitted_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.shop_labels_model
    ADD CONSTRAINT shop_labels_model_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.shop_model
    ADD CONSTRAINT shop_model_pkey PRIMARY KEY (pgclust_entry, piece);
ALTER TABLE ONLY public.shops
    ADD CONSTRAINT shops_pkey PRIMARY KEY (id);
