{# A model's rows, spelled out. Takes: columns (name to values). #}
SELECT {% for column, values in columns.items() %}{{ pick(values, "position" | safe, "INTEGER" if column == "cell" else "DOUBLE") }} AS {{ column | safe }}{% if not loop.last %}
    , {% endif %}{% endfor %}

FROM {{ numbers(columns.cell | length, "position") }} AS positions
