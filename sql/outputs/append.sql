{# Takes: table, rows, names (of the columns). #}
{% set columns %}{% for column in names %}{{ name(column) }}{% if not loop.last %}, {% endif %}{% endfor %}{% endset %}
INSERT INTO {{ table }} ({{ columns }})
SELECT {{ columns }} FROM {{ rows }} AS new_rows
