{# Encoded rows as their columns that are not 0. Takes: rows, words (or none), design. Returns: id, col, amount. #}
{% from "features/design.sql" import entries %}
{{ entries(design, rows, "id" | safe) }}
{% if words %}
UNION ALL
SELECT id, col, amount FROM {{ words }} AS words WHERE id IN (SELECT id FROM {{ rows }} AS encoded)
{% endif %}
