-- A model as format 1 stored it, and rows with the labels that it gave them. Never edit this file.
CREATE TABLE sample_model (pgclust_entry text, piece integer, items jsonb, bytes bytea);
INSERT INTO sample_model VALUES
    ('header', 0, E'[{"srid": null, "format": 1, "labelled": null, "algorithm": "neural_gas", "arguments": {"seed": 0, "metric": "euclidean", "max_age": 50, "missing": "skip", "options": {}, "features": "\\"x\\", \\"y\\"", "id_column": null, "max_units": 6, "standardize": true, "partition_by": null, "weight_column": null, "signals_per_unit": 100}, "dimensions": 2}]', E'\\x'),
    ('partitions', 0, '[[]]', E'\\x'),
    ('mean', 0, '[["float8", 1, 2]]', E'\\x0000000000001a4095ad49d99a940940'),
    ('deviation', 0, '[["float8", 1, 2]]', E'\\x68485668f9b321406b90996373a51640'),
    ('model.labels', 0, '[["int8", 3]]', E'\\x000000000000000001000000000000000200000000000000'),
    ('model.centres', 0, '[["float8", 3, 2]]', E'\\xbbd1e9dc840ae8bfe304fbeba566e0bf025af5ce077eec3f612172b3e965f03f5c82a5f1fd460e40db76d709b56310c0'),
    ('model.units', 0, '[["int8", 3]]', E'\\x000000000000000001000000000000000200000000000000');

CREATE TABLE sample_rows (id integer, x float8, y float8, cluster integer, kind text);
INSERT INTO sample_rows VALUES
    (2, 0.6, 0.1, 0, 'member'),
    (5, -0.7, -1.3, 0, 'member'),
    (8, -1.2, -0.7, 0, 'member'),
    (11, -0.1, 1.4, 0, 'member'),
    (14, -0.7, -0.9, 0, 'member'),
    (17, -0.2, 0.5, 0, 'member'),
    (20, 0.8, 1.5, 0, 'member'),
    (23, 0.3, -0.3, 0, 'member'),
    (26, 14.4, 7.8, 1, 'member'),
    (29, 14.4, 9.7, 1, 'member'),
    (32, 15.7, 8.5, 1, 'member'),
    (35, 14.6, 6.8, 1, 'member'),
    (38, 15.8, 7.7, 1, 'member'),
    (41, 40.0, -20.0, 2, 'member'),
    (50, 0.25, 0.25, 0, 'member'),
    (51, NULL, 1.0, NULL, 'skipped');
