{# A query's columns in types that Arrow has. Takes: relation, as_text (for each column). #}
SELECT {% for text in as_text %}c{{ loop.index0 }}{% if text %}::text{% endif %}{% if not loop.last %}, {% endif %}{% endfor %}

FROM {{ relation }} AS result ({% for _ in as_text %}c{{ loop.index0 }}{% if not loop.last %}, {% endif %}{% endfor %})
