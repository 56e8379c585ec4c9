{# What decides a column's role. Takes: rows (read roughly), numbers and texts (features), limit (rows, or none).
   Returns: feature, rows, filled, distinct values; for numbers the least, the greatest and how many are not whole;
   for text how many read as numbers and how many are sentences. #}
{% set value, cell = name("value"), name("cell") %}
WITH sample AS (
    SELECT * FROM {{ rows }} AS examples{% if limit %} LIMIT {{ limit }}{% endif %}

)
{% for group in [numbers, texts] if group %}
{% set is_text = group is sameas texts %}
{% set filled %}{{ value }} {% if is_text %}<> ''{% else %}IS NOT NULL{% endif %}{% endset %}
{% if not loop.first %}
UNION ALL
{% endif %}
SELECT feature, sum(n), sum(CASE WHEN {{ filled }} THEN n ELSE 0 END), count(CASE WHEN {{ filled }} THEN 1 END)
{% if is_text %}
    , {{ 0.0 }}, {{ 0.0 }}, 0
    , sum(CASE WHEN {{ matches(value, "^-?(0|[1-9][0-9]*)([.][0-9]+)?$") }} THEN n ELSE 0 END)
    , sum(CASE WHEN length({{ value }}) - length(replace({{ value }}, ' ', '')) >= 5 THEN n ELSE 0 END)
{% else %}
    , min({{ value }}), max({{ value }}), count(CASE WHEN {{ value }} <> floor({{ value }}) THEN 1 END), 0, 0
{% endif %}
FROM (
    SELECT feature, {{ trimmed(cell) if is_text else within(cell) }} AS {{ value }}, count(*) AS n
    FROM (SELECT {{ unpivot(feature=group | map(attribute="id") | list, cell=group | map(attribute="alias") | list) }} FROM sample) AS cells
    GROUP BY 1, 2
) AS distinct_values
GROUP BY feature
{% endfor %}
