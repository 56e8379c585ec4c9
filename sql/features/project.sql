{# Takes: relation, columns (name to expression), star (whether to keep the relation's own columns), condition. #}
SELECT {% if star %}*{% if columns %}, {% endif %}{% endif %}
{% for column, value in columns.items() %}
{{ value }}{% if value != name(column) %} AS {{ name(column) }}{% endif %}{% if not loop.last %}, {% endif %}
{% endfor %}

FROM {{ relation }} AS sqlclf_input
{% if condition %}
WHERE {{ condition }}
{% endif %}
