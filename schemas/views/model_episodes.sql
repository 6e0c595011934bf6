-- The episodes that the model alone found.
SELECT * FROM episodes WHERE source = 'model'
