{# Takes: relation, limit. Returns: its first rows, numbered by sqlclf_place. #}
SELECT {{ row_id() }} AS sqlclf_place, * FROM (SELECT * FROM {{ relation }} AS source LIMIT {{ limit }}) AS first_rows
