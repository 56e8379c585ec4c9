{# The commonest words of a text feature. Takes: rows, feature, weighted, by_class, by_document, min_df, most.
   Returns: word, class (0 unless by_class), the weight of its occurrences, the rows that have it (if by_document). #}
{% from "text/words.sql" import words_of %}
{% set y = "y" | safe if by_class else 0 %}
WITH counted AS (
{% if by_document %}
    SELECT word, y, sum(n) AS n, sum(n * w) AS weight, count(*) AS documents
    FROM (
        SELECT word, y, w, count(*) AS n
        FROM (
            SELECT document, y, w, {{ words_of(feature.alias) }} AS word
            FROM (SELECT {{ row_id() }} AS document, {{ y }} AS y, w, {{ feature.alias }} FROM {{ rows }} AS examples) AS documents
        ) AS occurrences
        GROUP BY document, word, y, w
    ) AS by_document
    GROUP BY word, y
{% else %}
    -- Splitting at spaces is cheap, and leaves far fewer different pieces for the pattern.
    SELECT word, y, sum(n) AS n, sum(weight) AS weight, sum(n) AS documents
    FROM (
        SELECT y, n, weight, {{ words_of("piece" | safe) }} AS word
        FROM (
            SELECT piece, y, count(*) AS n, {{ weight(weighted) }} AS weight
            FROM (SELECT {{ y }} AS y, w, {{ each_piece(feature.alias) }} AS piece FROM {{ rows }} AS examples) AS pieces
            GROUP BY piece, y
        ) AS by_piece
    ) AS occurrences
    GROUP BY word, y
{% endif %}
), kept AS (
    SELECT word, sum(documents) AS documents
    FROM counted
    GROUP BY word
    HAVING sum(documents) >= {{ min_df }}
    ORDER BY sum(n) DESC, md5(word)  -- the order of text itself differs between engines
    LIMIT {{ most }}
)
SELECT counted.word, y, weight, kept.documents
FROM counted JOIN kept ON kept.word = counted.word
