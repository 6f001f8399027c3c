-- A model as format 1 stored it, and rows with the labels that it gave them. Never edit this file.
CREATE TABLE sample_model (pgclust_entry text, piece integer, items jsonb, bytes bytea);
INSERT INTO sample_model VALUES
    ('header', 0, E'[{"srid": null, "format": 1, "labelled": null, "algorithm": "dbscan", "arguments": {"eps": 0.6, "rho": 0, "method": "auto", "metric": "euclidean", "borders": true, "missing": "mean", "options": {}, "features": "\\"x\\", \\"y\\"", "time_eps": "2 days", "id_column": null, "min_points": 3, "standardize": true, "time_column": "day", "partition_by": "g", "weight_column": null}, "dimensions": 2}]', E'\\x'),
    ('partitions', 0, '[["a"], [null]]', E'\\x'),
    ('mean', 0, '[["float8", 2, 2]]', E'\\x49922449922411400000000000000540dbb66ddbb66d31409224499224492040'),
    ('deviation', 0, '[["float8", 2, 2]]', E'\\xf9f2b6522e75104060a3fcbf914d02403a359a9659b233409c8b77d84f762340'),
    ('fill', 0, '[["float8", 2, 2]]', E'\\x49922449922411400000000000000540dbb66ddbb66d31409224499224492040'),
    ('model.features', 0, '[["float8", 12, 2]]', E'\\xd694a22983aaf0bf4f78375d8e5bf2bf8c39e850fc8de9bf4f78375d8e5bf2bfd694a22983aaf0bfaa029a7f7fbae6bfb8a3ffe02955f23f90dadcb5fa9bf03fc81b2ee2ae38f63f90dadcb5fa9bf03fb8a3ffe02955f23f8a514753499af73f739da32cad50ecbf94781555f9c6eabf992dd9cfc4b0eabf94781555f9c6eabf739da32cad50ecbfaa9f7e92227de7bf827eb44ce8b5c03f233dc1119c8cb63fec3ddebf8935c73f233dc1119c8cb63f827eb44ce8b5c03f6051ac17d0108ebf'),
    ('model.times', 0, '[["float8", 12]]', E'\\x000013363cf00143000013363cf00143000013363cf00143000013363cf00143000013363cf00143000013363cf00143000013363cf00143000013363cf00143000013363cf00143000013363cf00143000013363cf00143000013363cf00143'),
    ('model.starts', 0, '[["int8", 3]]', E'\\x000000000000000006000000000000000c00000000000000'),
    ('model.labels', 0, '[["int8", 12]]', E'\\x000000000000000000000000000000000000000000000000010000000000000001000000000000000100000000000000020000000000000002000000000000000200000000000000030000000000000003000000000000000300000000000000');

CREATE TABLE sample_rows (id integer, g text, x float8, y float8, day date, cluster integer, kind text);
INSERT INTO sample_rows VALUES
    (1, 'a', 0.0, 0.0, '2020-01-01', 0, 'core'),
    (2, 'a', 1.0, 0.0, '2020-01-01', 0, 'core'),
    (3, 'a', 0.0, 1.0, '2020-01-01', 0, 'core'),
    (4, 'a', 1.0, 1.0, '2020-01-10', NULL, 'noise'),
    (5, 'a', 9.0, 5.0, '2020-01-01', 1, 'core'),
    (6, 'a', 10.0, 5.0, '2020-01-01', 1, 'core'),
    (7, 'a', 9.0, 6.0, '2020-01-01', 1, 'core'),
    (8, 'a', NULL, 3.0, '2020-01-01', NULL, 'noise'),
    (9, NULL, 0.0, 0.0, '2020-01-01', 2, 'core'),
    (10, NULL, 1.0, 0.0, '2020-01-01', 2, 'core'),
    (11, NULL, 0.0, 1.0, '2020-01-01', 2, 'core'),
    (12, NULL, 20.0, 9.0, '2020-01-01', 3, 'core'),
    (13, NULL, 21.0, 9.0, '2020-01-01', 3, 'core'),
    (14, NULL, 20.0, 8.0, '2020-01-01', 3, 'core'),
    (15, NULL, 60.0, 30.0, '2020-01-01', NULL, 'noise'),
    (16, 'a', 0.25, 0.25, '2020-01-02', 0, 'border'),
    (17, 'b', 0.0, 0.0, '2020-01-01', NULL, 'noise');
