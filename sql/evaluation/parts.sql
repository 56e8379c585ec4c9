{# Several models' confusion matrices from one pass: DuckDB streams the rows to all that read them.
   Takes: relation, scored (by part; each reads `dealt`), limit. Returns: part, then as evaluation/confusion. #}
WITH dealt AS MATERIALIZED (
    SELECT * FROM {{ relation }} AS source
)
{% for part, scored in scored.items() %}
{% if not loop.first %}
UNION ALL
{% endif %}
SELECT {{ part }}, * FROM (
{% include "evaluation/confusion.sql" %}

) AS confusion
{% endfor %}
