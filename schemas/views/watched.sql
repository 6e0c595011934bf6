-- The spans that are a fair sample of a person's time: analysed, or coded exhaustively.
SELECT * FROM coverage WHERE state = 'observed' AND source <> 'labels'
