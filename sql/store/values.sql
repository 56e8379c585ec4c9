{# A small table from Python. Takes: columns (name and type), rows. #}
SELECT {% for column, type in columns %}{{ cast(alias("c", loop.index0), type) }} AS {{ name(column) }}{% if not loop.last %}, {% endif %}{% endfor %}

FROM (VALUES
{% for row in rows or [[none] * columns | length] %}
    ({{ row }}){% if not loop.last %},{% endif %}

{% endfor %}
) AS given ({% for _ in columns %}c{{ loop.index0 }}{% if not loop.last %}, {% endif %}{% endfor %})
{% if not rows %}
WHERE FALSE
{% endif %}
