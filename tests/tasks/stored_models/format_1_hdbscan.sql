-- A model as format 1 stored it, and rows with the labels that it gave them. Never edit this file.
CREATE TABLE sample_model (pgclust_entry text, piece integer, items jsonb, bytes bytea);
INSERT INTO sample_model VALUES
    ('header', 0, E'[{"srid": null, "format": 1, "labelled": null, "algorithm": "hdbscan", "arguments": {"eps": null, "metric": "euclidean", "max_eps": null, "missing": "mean", "options": {}, "features": "\\"x\\", \\"y\\"", "time_eps": null, "id_column": null, "selection": "eom", "min_points": null, "standardize": true, "time_column": null, "partition_by": "g", "weight_column": null, "min_cluster_size": 3, "allow_single_cluster": false}, "dimensions": 2}]', E'\\x'),
    ('partitions', 0, '[["a"], [null]]', E'\\x'),
    ('mean', 0, '[["float8", 2, 2]]', E'\\x49922449922411400000000000000540dbb66ddbb66d31409224499224492040'),
    ('deviation', 0, '[["float8", 2, 2]]', E'\\xf9f2b6522e75104060a3fcbf914d02403a359a9659b233409c8b77d84f762340'),
    ('fill', 0, '[["float8", 2, 2]]', E'\\x49922449922411400000000000000540dbb66ddbb66d31409224499224492040'),
    ('model.labels', 0, '[["int8", 8], ["int8", 7]]', E'\\x00000000000000000000000000000000000000000000000000000000000000000100000000000000010000000000000001000000000000000000000000000000020000000000000002000000000000000200000000000000030000000000000003000000000000000300000000000000ffffffffffffffff'),
    ('model.points', 0, '[["float8", 8, 2], ["float8", 7, 2]]', E'\\xd694a22983aaf0bf4f78375d8e5bf2bf8c39e850fc8de9bf4f78375d8e5bf2bfd694a22983aaf0bfaa029a7f7fbae6bf8c39e850fc8de9bfaa029a7f7fbae6bfb8a3ffe02955f23f90dadcb5fa9bf03fc81b2ee2ae38f63f90dadcb5fa9bf03fb8a3ffe02955f23f8a514753499af73f0000000000000000ec643fd8ebfac43f739da32cad50ecbf94781555f9c6eabf992dd9cfc4b0eabf94781555f9c6eabf739da32cad50ecbfaa9f7e92227de7bf827eb44ce8b5c03f233dc1119c8cb63fec3ddebf8935c73f233dc1119c8cb63f827eb44ce8b5c03f6051ac17d0108ebf72a6b324724a0140b5fc255e0cf80140'),
    ('model.weights', 0, '[["float8", 8], ["float8", 7]]', E'\\x000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f000000000000f03f'),
    ('model.core', 0, '[["float8", 8], ["float8", 7]]', E'\\xe8dba9753af9db3fe8dba9753af9db3fe8dba9753af9db3fe8dba9753af9db3fe8dba9753af9db3f7835704df400e03f7835704df400e03fbca5699be9c1f53f50c7b614b64eba3fac2f247dca57bd3fac2f247dca57bd3f4fc7b614b64eba3fae2f247dca57bd3fae2f247dca57bd3fd333ca64e0b40740'),
    ('model.exit', 0, '[["float8", 8], ["float8", 7]]', E'\\xe8dba9753af9db3fe8dba9753af9db3fe8dba9753af9db3fe8dba9753af9db3f7835704df400e03f7835704df400e03f7835704df400e03fbca5699be9c1f53fac2f247dca57bd3fac2f247dca57bd3fac2f247dca57bd3fae2f247dca57bd3fae2f247dca57bd3fae2f247dca57bd3fd333ca64e0b40740'),
    ('model.limit', 0, '[["float8", 8], ["float8", 7]]', E'\\xbe937171190ff73fbe937171190ff73fbe937171190ff73fbe937171190ff73fbe937171190ff73fbe937171190ff73fbe937171190ff73fbe937171190ff73f249adae4ffe8f33f249adae4ffe8f33f249adae4ffe8f33f249adae4ffe8f33f249adae4ffe8f33f249adae4ffe8f33f249adae4ffe8f33f'),
    ('model.full', 0, '[["float8", 8], ["float8", 7]]', E'\\xe8dba9753af9db3fe8dba9753af9db3fe8dba9753af9db3fe8dba9753af9db3f7835704df400e03f7835704df400e03f7835704df400e03fe8dba9753af9db3fac2f247dca57bd3fac2f247dca57bd3fac2f247dca57bd3fae2f247dca57bd3fae2f247dca57bd3fae2f247dca57bd3fac2f247dca57bd3f'),
    ('model.densest', 0, '[["float8", 8], ["float8", 7]]', E'\\xe8dba9753af9db3fe8dba9753af9db3fe8dba9753af9db3fe8dba9753af9db3f7835704df400e03f7835704df400e03f7835704df400e03fe8dba9753af9db3fac2f247dca57bd3fac2f247dca57bd3fac2f247dca57bd3fae2f247dca57bd3fae2f247dca57bd3fae2f247dca57bd3fac2f247dca57bd3f');

CREATE TABLE sample_rows (id integer, g text, x float8, y float8, day date, cluster integer, kind text);
INSERT INTO sample_rows VALUES
    (1, 'a', 0.0, 0.0, '2020-01-01', 0, 'member'),
    (2, 'a', 1.0, 0.0, '2020-01-01', 0, 'member'),
    (3, 'a', 0.0, 1.0, '2020-01-01', 0, 'member'),
    (4, 'a', 1.0, 1.0, '2020-01-10', 0, 'member'),
    (5, 'a', 9.0, 5.0, '2020-01-01', 1, 'member'),
    (6, 'a', 10.0, 5.0, '2020-01-01', 1, 'member'),
    (7, 'a', 9.0, 6.0, '2020-01-01', 1, 'member'),
    (8, 'a', NULL, 3.0, '2020-01-01', 0, 'member'),
    (9, NULL, 0.0, 0.0, '2020-01-01', 2, 'member'),
    (10, NULL, 1.0, 0.0, '2020-01-01', 2, 'member'),
    (11, NULL, 0.0, 1.0, '2020-01-01', 2, 'member'),
    (12, NULL, 20.0, 9.0, '2020-01-01', 3, 'member'),
    (13, NULL, 21.0, 9.0, '2020-01-01', 3, 'member'),
    (14, NULL, 20.0, 8.0, '2020-01-01', 3, 'member'),
    (15, NULL, 60.0, 30.0, '2020-01-01', NULL, 'noise'),
    (16, 'a', 0.25, 0.25, '2020-01-02', 0, 'member'),
    (17, 'b', 0.0, 0.0, '2020-01-01', NULL, 'noise');
