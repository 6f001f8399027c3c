-- A model as format 1 stored it, and rows with the labels that it gave them. Never edit this file.
CREATE TABLE sample_model (pgclust_entry text, piece integer, items jsonb, bytes bytea);
INSERT INTO sample_model VALUES
    ('header', 0, E'[{"srid": null, "format": 1, "labelled": null, "algorithm": "gaussian_mixture", "arguments": {"k": 2, "seed": 0, "metric": "euclidean", "starts": 1, "missing": "mean", "options": {}, "features": "\\"x\\", \\"y\\"", "id_column": null, "tolerance": 0.0001, "covariance": "full", "standardize": true, "partition_by": "g", "weight_column": null, "max_iterations": 300, "regularization": 0.000001}, "dimensions": 2}]', E'\\x'),
    ('partitions', 0, '[["a"], [null]]', E'\\x'),
    ('mean', 0, '[["float8", 2, 2]]', E'\\x49922449922411400000000000000540dbb66ddbb66d31409224499224492040'),
    ('deviation', 0, '[["float8", 2, 2]]', E'\\xf9f2b6522e75104060a3fcbf914d02403a359a9659b233409c8b77d84f762340'),
    ('fill', 0, '[["float8", 2, 2]]', E'\\x49922449922411400000000000000540dbb66ddbb66d31409224499224492040'),
    ('model.labels', 0, '[["int8", 2], ["int8", 2]]', E'\\x0100000000000000020000000000000000000000000000000300000000000000'),
    ('model.exponents', 0, '[["int8", 2], ["int8", 2]]', E'\\x0100000000000000010000000000000002000000000000000200000000000000'),
    ('model.means', 0, '[["float8", 2, 2], ["float8", 2, 2]]', E'\\x3adbddc7fa8dd7bfdc5949b078bad6bfef82c91a01a1e33fb7fc7e2bbff0e23fecdd4486ed0db7bff050ddd265f5b7bf72a6b324724ae13fb5fc255e0cf8e13f'),
    ('model.whitening', 0, '[["float8", 2, 2, 2], ["float8", 2, 2, 2]]', E'\\xc722d15e9cd81440000000000000000006123f0a48e222c09e26f548ad492140085fcad8bb7431400000000000000000327947bc022824408408e0009c6a26400fc52ea5ce7a1f400000000000000000786f52d8530950c012052c988e0e53406ad8edcb3f9ac0400000000000000000000000000000000087fc9e5f2f95c340'),
    ('model.offsets', 0, '[["float8", 2], ["float8", 2]]', E'\\xf8580ab361fff73f7454177a35a9034071644cf0749e1140f63d9d1842f42c40');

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
