-- A model as format 1 stored it, and rows with the labels that it gave them. Never edit this file.
CREATE TABLE sample_model (pgclust_entry text, piece integer, items jsonb, bytes bytea);
INSERT INTO sample_model VALUES
    ('header', 0, E'[{"srid": null, "format": 1, "labelled": null, "algorithm": "birch", "arguments": {"k": 2, "seed": 0, "metric": "euclidean", "refine": 1, "missing": "mean", "options": {}, "features": "\\"x\\", \\"y\\"", "outliers": false, "branching": null, "id_column": null, "threshold": null, "max_entries": null, "standardize": true, "partition_by": "g", "weight_column": null}, "dimensions": 2}]', E'\\x'),
    ('partitions', 0, '[["a"], [null]]', E'\\x'),
    ('mean', 0, '[["float8", 2, 2]]', E'\\x49922449922411400000000000000540dbb66ddbb66d31409224499224492040'),
    ('deviation', 0, '[["float8", 2, 2]]', E'\\xf9f2b6522e75104060a3fcbf914d02403a359a9659b233409c8b77d84f762340'),
    ('fill', 0, '[["float8", 2, 2]]', E'\\x49922449922411400000000000000540dbb66ddbb66d31409224499224492040'),
    ('model.labels', 0, '[["int8", 2], ["int8", 2]]', E'\\x0100000000000000020000000000000000000000000000000300000000000000'),
    ('model.centres', 0, '[["float8", 2, 2], ["float8", 2, 2]]', E'\\x168e780e018ee7bfab029a7f7fbae6bf687664e100a1f33f8e570095bff0f23fecdd4486ed0dd7bff050ddd265f5d7bf72a6b324724a0140b5fc255e0cf80140'),
    ('model.limits', 0, '[["float8", 2], ["float8", 2]]', E'\\x000000000000f07f000000000000f07f000000000000f07f000000000000f07f');

CREATE TABLE sample_rows (id integer, g text, x float8, y float8, day date, cluster integer, kind text);
INSERT INTO sample_rows VALUES
    (1, 'a', 0.0, 0.0, '2020-01-01', 1, 'member'),
    (2, 'a', 1.0, 0.0, '2020-01-01', 1, 'member'),
    (3, 'a', 0.0, 1.0, '2020-01-01', 1, 'member'),
    (4, 'a', 1.0, 1.0, '2020-01-10', 1, 'member'),
    (5, 'a', 9.0, 5.0, '2020-01-01', 2, 'member'),
    (6, 'a', 10.0, 5.0, '2020-01-01', 2, 'member'),
    (7, 'a', 9.0, 6.0, '2020-01-01', 2, 'member'),
    (8, 'a', NULL, 3.0, '2020-01-01', 1, 'member'),
    (9, NULL, 0.0, 0.0, '2020-01-01', 0, 'member'),
    (10, NULL, 1.0, 0.0, '2020-01-01', 0, 'member'),
    (11, NULL, 0.0, 1.0, '2020-01-01', 0, 'member'),
    (12, NULL, 20.0, 9.0, '2020-01-01', 0, 'member'),
    (13, NULL, 21.0, 9.0, '2020-01-01', 0, 'member'),
    (14, NULL, 20.0, 8.0, '2020-01-01', 0, 'member'),
    (15, NULL, 60.0, 30.0, '2020-01-01', 3, 'member'),
    (16, 'a', 0.25, 0.25, '2020-01-02', 1, 'member'),
    (17, 'b', 0.0, 0.0, '2020-01-01', NULL, 'noise');
