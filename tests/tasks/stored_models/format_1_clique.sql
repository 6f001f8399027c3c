-- A model as format 1 stored it, and rows with the labels that it gave them. Never edit this file.
CREATE TABLE sample_model (pgclust_entry text, piece integer, items jsonb, bytes bytea);
INSERT INTO sample_model VALUES
    ('header', 0, E'[{"srid": null, "format": 1, "labelled": null, "algorithm": "clique", "arguments": {"metric": "euclidean", "density": 0.1, "missing": "skip", "options": {}, "features": "\\"x\\", \\"y\\"", "id_column": null, "intervals": 8, "partition_by": null, "weight_column": null, "max_dimensions": null, "min_dimensions": 1}, "dimensions": 2}]', E'\\x'),
    ('partitions', 0, '[[]]', E'\\x'),
    ('model.edges', 0, '[["float8", 2, 9]]', E'\\x66666666666602c08195438b6ce70740e8d9acfa5c8d2040e25817b7d1202b40eeebc03923da32406b2bf697dd233840af25e4839e6d3d4096b20c71ac5b4140545227a08900444000000000000034c0e4141dc9e51f30c08f537424977f28c0567daeb662bf20c05839b4c876fe11c0386744696ff0e3bf143fc6dcb5040a40fbcbeec9c3821c40363cbd5296012640'),
    ('model.axes', 0, '[["int8", 3]]', E'\\x000000000000000001000000000000000100000000000000'),
    ('model.parents', 0, '[["int8", 3]]', E'\\xffffffffffffffffffffffffffffffff0000000000000000'),
    ('model.offsets', 0, '[["int8", 4]]', E'\\x0000000000000000020000000000000004000000000000000600000000000000'),
    ('model.keys', 0, '[["int8", 6]]', E'\\x000000000000000003000000000000000500000000000000070000000000000005000000000000001000000000000000'),
    ('model.labels', 0, '[["int8", 6]]', E'\\x000000000000000004000000000000000200000000000000030000000000000001000000000000000500000000000000');

CREATE TABLE sample_rows (id integer, x float8, y float8, cluster integer, kind text);
INSERT INTO sample_rows VALUES
    (2, 0.6, 0.1, 1, 'member'),
    (5, -0.7, -1.3, 0, 'member'),
    (8, -1.2, -0.7, 0, 'member'),
    (11, -0.1, 1.4, 1, 'member'),
    (14, -0.7, -0.9, 0, 'member'),
    (17, -0.2, 0.5, 1, 'member'),
    (20, 0.8, 1.5, 1, 'member'),
    (23, 0.3, -0.3, 1, 'member'),
    (26, 14.4, 7.8, 5, 'member'),
    (29, 14.4, 9.7, 5, 'member'),
    (32, 15.7, 8.5, 5, 'member'),
    (35, 14.6, 6.8, 4, 'member'),
    (38, 15.8, 7.7, 5, 'member'),
    (41, 40.0, -20.0, NULL, 'noise'),
    (50, 0.25, 0.25, 1, 'member'),
    (51, NULL, 1.0, NULL, 'skipped');
