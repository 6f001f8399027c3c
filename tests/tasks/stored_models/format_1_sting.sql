-- A model as format 1 stored it, and rows with the labels that it gave them. Never edit this file.
CREATE TABLE sample_model (pgclust_entry text, piece integer, items jsonb, bytes bytea);
INSERT INTO sample_model VALUES
    ('header', 0, E'[{"srid": null, "format": 1, "labelled": null, "algorithm": "sting", "arguments": {"eps": null, "metric": "euclidean", "missing": "skip", "options": {}, "features": "\\"x\\", \\"y\\"", "cell_size": null, "id_column": null, "min_cells": 1, "min_points": null, "standardize": true, "partition_by": null, "weight_column": null}, "dimensions": 2}]', E'\\x'),
    ('partitions', 0, '[[]]', E'\\x'),
    ('mean', 0, '[["float8", 1, 2]]', E'\\x0000000000001a4095ad49d99a940940'),
    ('deviation', 0, '[["float8", 1, 2]]', E'\\x68485668f9b321406b90996373a51640'),
    ('model.labels', 0, '[["int8", 24]]', E'\\x000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000'),
    ('model.keys', 0, '[["int8", 24]]', E'\\x80000000000000008200000000000000af00000000000000b000000000000000b100000000000000b200000000000000e100000000000000e200000000000000e300000000000000e4000000000000001401000000000000160100000000000009030000000000000a0300000000000039030000000000003c030000000000003e0300000000000069030000000000006a030000000000006b030000000000006d030000000000009b030000000000009c030000000000009f03000000000000'),
    ('model.origin', 0, '[["float8", 2]]', E'\\x4db57a6d53d0efbfdb76d709b56310c0'),
    ('model.shape', 0, '[["int8", 2]]', E'\\x27000000000000002d00000000000000'),
    ('model.margin', 0, '[["int8", 1]]', E'\\x0200000000000000'),
    ('model.spacing', 0, '[["float8", 2]]', E'\\x50b57a6d53d0bf3f000000000000f03f'),
    ('model.shift', 0, '[["float8", 1]]', E'\\x0000000000000000'),
    ('model.radius', 0, '[["float8", 1]]', E'\\x0000000000000040');

CREATE TABLE sample_rows (id integer, x float8, y float8, cluster integer, kind text);
INSERT INTO sample_rows VALUES
    (2, 0.6, 0.1, 0, 'core'),
    (5, -0.7, -1.3, 0, 'core'),
    (8, -1.2, -0.7, 0, 'core'),
    (11, -0.1, 1.4, 0, 'core'),
    (14, -0.7, -0.9, 0, 'core'),
    (17, -0.2, 0.5, 0, 'core'),
    (20, 0.8, 1.5, 0, 'core'),
    (23, 0.3, -0.3, 0, 'core'),
    (26, 14.4, 7.8, 1, 'core'),
    (29, 14.4, 9.7, 1, 'core'),
    (32, 15.7, 8.5, 1, 'core'),
    (35, 14.6, 6.8, 1, 'core'),
    (38, 15.8, 7.7, 1, 'core'),
    (41, 40.0, -20.0, NULL, 'noise'),
    (50, 0.25, 0.25, 0, 'core'),
    (51, NULL, 1.0, NULL, 'skipped');
