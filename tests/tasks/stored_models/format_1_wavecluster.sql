-- A model as format 1 stored it, and rows with the labels that it gave them. Never edit this file.
CREATE TABLE sample_model (pgclust_entry text, piece integer, items jsonb, bytes bytea);
INSERT INTO sample_model VALUES
    ('header', 0, E'[{"srid": null, "format": 1, "labelled": null, "algorithm": "wavecluster", "arguments": {"level": 1, "metric": "euclidean", "missing": "skip", "options": {}, "wavelet": "haar", "features": "\\"x\\", \\"y\\"", "cell_size": null, "id_column": null, "threshold": null, "standardize": true, "partition_by": null, "weight_column": null}, "dimensions": 2}]', E'\\x'),
    ('partitions', 0, '[[]]', E'\\x'),
    ('mean', 0, '[["float8", 1, 2]]', E'\\x0000000000001a4095ad49d99a940940'),
    ('deviation', 0, '[["float8", 1, 2]]', E'\\x68485668f9b321406b90996373a51640'),
    ('model.labels', 0, '[["int8", 14]]', E'\\x00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000'),
    ('model.keys', 0, '[["int8", 14]]', E'\\x3d000000000000003e000000000000003f000000000000006c000000000000006d000000000000006e000000000000005e010000000000008c010000000000008d010000000000008e010000000000008f01000000000000bb01000000000000bc01000000000000bd01000000000000'),
    ('model.origin', 0, '[["float8", 2]]', E'\\x4db57a6d53d0efbfdb76d709b56310c0'),
    ('model.shape', 0, '[["int8", 2]]', E'\\x27000000000000002d00000000000000'),
    ('model.margin', 0, '[["int8", 1]]', E'\\x0100000000000000'),
    ('model.spacing', 0, '[["float8", 2]]', E'\\x50b57a6d53d0bf3f000000000000e03f'),
    ('model.shift', 0, '[["float8", 1]]', E'\\x0000000000000000');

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
    (41, 40.0, -20.0, NULL, 'noise'),
    (50, 0.25, 0.25, 0, 'member'),
    (51, NULL, 1.0, NULL, 'skipped');
