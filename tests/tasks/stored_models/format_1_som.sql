-- A model as format 1 stored it, and rows with the labels that it gave them. Never edit this file.
CREATE TABLE sample_model (pgclust_entry text, piece integer, items jsonb, bytes bytea);
INSERT INTO sample_model VALUES
    ('header', 0, E'[{"srid": null, "format": 1, "labelled": null, "algorithm": "som", "arguments": {"k": 2, "seed": 0, "width": 3, "epochs": 30, "height": 2, "metric": "euclidean", "radius": 0.3, "missing": "skip", "options": {}, "features": "\\"x\\", \\"y\\"", "id_column": null, "standardize": true, "partition_by": null, "weight_column": null}, "dimensions": 2}]', E'\\x'),
    ('partitions', 0, '[[]]', E'\\x'),
    ('mean', 0, '[["float8", 1, 2]]', E'\\x0000000000001a4095ad49d99a940940'),
    ('deviation', 0, '[["float8", 1, 2]]', E'\\x68485668f9b321406b90996373a51640'),
    ('model.labels', 0, '[["int8", 6]]', E'\\x000000000000000000000000000000000100000000000000000000000000000000000000000000000100000000000000'),
    ('model.centres', 0, '[["float8", 6, 2]]', E'\\x502140f6b0f1e9bfdf404845b86ee3bf8cbbba7ddae60b409739ac5836570ec08cb8b3c2630ded3f24a11e14861ceb3f9afbb83e4bbee5bf759269c566b9d9bf6e792cc99204c53f273ac8c53b08ac3fe3f2b9640ffaeb3f9dce9f2cc633f33f'),
    ('model.units', 0, '[["int8", 6]]', E'\\x000000000000000001000000000000000200000000000000030000000000000004000000000000000500000000000000');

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
