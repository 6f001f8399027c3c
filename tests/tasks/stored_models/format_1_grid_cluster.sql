-- A model as format 1 stored it, and rows with the labels that it gave them. Never edit this file.
CREATE TABLE sample_model (pgclust_entry text, piece integer, items jsonb, bytes bytea);
INSERT INTO sample_model VALUES
    ('header', 0, E'[{"srid": null, "format": 1, "labelled": null, "algorithm": "grid_cluster", "arguments": {"metric": "euclidean", "missing": "skip", "options": {}, "features": "\\"x\\", \\"y\\"", "id_column": null, "block_size": null, "min_density": null, "standardize": true, "partition_by": null, "weight_column": null}, "dimensions": 2}]', E'\\x'),
    ('partitions', 0, '[[]]', E'\\x'),
    ('mean', 0, '[["float8", 1, 2]]', E'\\x0000000000001a4095ad49d99a940940'),
    ('deviation', 0, '[["float8", 1, 2]]', E'\\x68485668f9b321406b90996373a51640'),
    ('model.labels', 0, '[["int8", 11]]', E'\\x00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000100000000000000010000000000000001000000000000000100000000000000'),
    ('model.firsts', 0, '[["int8", 11]]', E'\\x000000000000000000000000000000080000000000008008000000000000840800000000000088080000000000009008000000000000a008000000000000000b000000000000800b000000000000c00b000000000000e00b'),
    ('model.depths', 0, '[["int8", 11]]', E'\\x010000000000000005000000000000000a000000000000000a000000000000000900000000000000080000000000000007000000000000000500000000000000060000000000000007000000000000000700000000000000'),
    ('model.box', 0, '[["float8", 2, 2]]', E'\\x4db57a6d53d0efbfdb76d709b56310c05c82a5f1fd460e405518c74fdc0cf63f');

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
    (41, 40.0, -20.0, 0, 'member'),
    (50, 0.25, 0.25, 0, 'member'),
    (51, NULL, 1.0, NULL, 'skipped');
