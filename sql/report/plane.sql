{# Made-up rows that cover a plane. Takes: cells, axes (each a column, its low and high end), others (column to value).
   Returns: sqlclf_i, sqlclf_j and the columns. #}
SELECT sqlclf_i, sqlclf_j
{% for column, low, high in axes %}
    , {{ low }} + ({% if loop.first %}sqlclf_i{% else %}sqlclf_j{% endif %} + {{ 0.5 }}) * {{ (high - low) / cells }} AS {{ name(column) }}
{% endfor %}
{% for column, value in others.items() %}
    , {{ value }} AS {{ name(column) }}
{% endfor %}
FROM {{ numbers(cells, "sqlclf_i") }} AS across CROSS JOIN {{ numbers(cells, "sqlclf_j") }} AS up
