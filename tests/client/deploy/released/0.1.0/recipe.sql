-- How database.sql was made: this ran on pgclust 0.1.0, and pg_dump --no-owner --rows-per-insert=100 wrote the result.
-- extension.sql.gz is that release's own script, without the paths of its engine. Never edit these files.
CREATE EXTENSION pgclust CASCADE;
SELECT pgclust.set_ceilings('1GB', 1);

CREATE TABLE points (id integer PRIMARY KEY, x float8, y float8, truth integer);
INSERT INTO points
SELECT id, round((id % 3 * 10 + sin(id))::numeric, 2), round((id % 3 % 2 * 10 + cos(id * 3))::numeric, 2), id % 3
FROM generate_series(1, 45) id;
CREATE TABLE trees AS SELECT cf_tree(ARRAY[x, y], 1 ORDER BY id) AS tree FROM points;

-- Cluster 2 dies, so the next number, 3, is above every label.
CREATE TABLE shops (id integer PRIMARY KEY, x float8);
INSERT INTO shops SELECT v, v FROM unnest('{0, 1, 2, 3, 10, 11, 12, 20, 21, 50}'::integer[]) v;
CREATE VIEW call_cluster_table AS
SELECT * FROM cluster_table('public.shops', 'x', 'dbscan', '{"eps": 1, "min_points": 2}', kind_column => 'kind',
                            model => 'public.shop_model')
UNION ALL
SELECT * FROM cluster_table('public.shops', 'x', 'dbscan', '{"eps": 1, "min_points": 2}', kind_column => 'kind',
                            output_table => 'public.shop_labels', model => 'public.shop_labels_model');
TABLE call_cluster_table;
DELETE FROM shops WHERE id IN (20, 21);
TABLE call_cluster_table;
ALTER TABLE shop_labels ADD checked boolean DEFAULT true;
SELECT format('COMMENT ON COLUMN shops.cluster IS %L', E'Sales area\n' || col_description('shops'::regclass, 3)) \gexec

CREATE TEMPORARY TABLE needs AS
SELECT proname AS name, proargnames[:pronargs] AS arguments,
       CASE WHEN proname LIKE 'denclue%' AND 'sigma' = ANY (proargnames[:pronargs]) THEN '{"sigma": 1}'
            WHEN 'k' = ANY (proargnames[:pronargs]) THEN '{"k": 3}'
            WHEN proname = 'dbscan' THEN '{"eps": 1.5}'
            WHEN proname = 'cluster_summary' OR proname = 'cluster_score' THEN '{"label_column": "truth"}'
            ELSE '{}' END::jsonb AS options
FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND proargnames[1:2] = '{source,features}'
    AND proname <> 'cluster_table';
SELECT format('CREATE VIEW call_%s AS SELECT * FROM %1$s(''public.points'', ''x, y''%s)', name,
              (SELECT string_agg(format(', %s => %L', key, value), '') FROM jsonb_each_text(options)))
FROM needs \gexec
SELECT format('SELECT cluster_fit(%L, ''points'', ''x, y'', %L, %L)', 'model_' || name, name, options),
       format('CREATE VIEW predict_%s AS SELECT * FROM cluster_predict_measures(''public.model_%1$s'', ''public.points'')', name)
FROM needs WHERE name = ANY ('{birch, clarans, clique, dbscan, denclue, gaussian_mixture, grid_cluster, hdbscan, kmeans,
                               neural_gas, som, sting, wavecluster}') \gexec

CREATE VIEW call_cluster_fit AS
SELECT rows, clusters FROM cluster_fit('public.refitted', 'public.points', 'x, y', 'kmeans', '{"k": 3}', true);
CREATE VIEW call_cluster_predict AS SELECT * FROM cluster_predict('public.shop_model', 'public.shops');
CREATE VIEW call_dbscan_join AS
SELECT * FROM dbscan_join('public.points', 'SELECT id, id + 3 FROM public.points WHERE id <= 42', 2);
CREATE VIEW call_cf_tree AS
SELECT cf_tree(ARRAY[x, y] ORDER BY id) AS a, cf_tree(ARRAY[x, y], 2 ORDER BY id) AS b,
       cf_tree(ARRAY[x, y], 2, '{"branching": 4}' ORDER BY id) AS c FROM points WHERE id <= 6;
CREATE VIEW call_cf_merge AS SELECT cf_merge(tree) FROM trees;
CREATE VIEW call_cf_entries AS SELECT e.* FROM trees, cf_entries(tree) e;
CREATE VIEW call_cf_cluster AS SELECT e.* FROM trees, cf_cluster(tree, 2) e;
CREATE VIEW call_cf_describe AS SELECT e.* FROM trees, cf_describe(tree) e;
CREATE VIEW call_cf_predict AS SELECT id, cf_predict(tree, ARRAY[x, y]) FROM trees, points;

-- What 0.1.0 gave for each view.
CREATE TABLE results (name text, rows jsonb);
SELECT format('INSERT INTO results SELECT %L, coalesce(jsonb_agg(translate(v::text, ''"'', '''')), ''[]'') FROM %1$I v', viewname)
FROM pg_views WHERE schemaname = 'public' AND viewname <> 'call_cluster_table' ORDER BY viewname \gexec
