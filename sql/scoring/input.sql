{# The first step of an export, over a relation whose columns are not known.
   Takes: relation, carry (alias to expression), names (of the feature columns), added (names that must be free). #}
SELECT {% for column, value in carry.items() %}{{ value }} AS {{ column | safe }}{% if not loop.last %}, {% endif %}{% endfor %}

{% for column in names %}
    , {{ name(column) }}
{% endfor %}
FROM {{ relation }} AS sqlclf_input
{% if added %}
{% set columns %}{% for column in added %}{{ name(column) }}{% if not loop.last %}, {% endif %}{% endfor %}{% endset %}
-- Removes no row. It fails as ambiguous if the input already has a column named like a new one.
WHERE NOT EXISTS (
    SELECT {{ columns }}
    FROM {{ relation }} AS input_has_this_column_already
        CROSS JOIN (VALUES ({{ [0] * added | length }})) AS added_by_sqlclf ({{ columns }})
    WHERE FALSE
)
{% endif %}
