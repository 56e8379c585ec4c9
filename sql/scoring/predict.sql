{# The scored rows as users get them. Takes: steps (of scoring/decide), kept (expressions), added (name to expression). #}
{{ steps }}
SELECT
{% for value in kept %}
    {{ value }},
{% endfor %}
{% for column, value in added.items() %}
    {{ value }} AS {{ name(column) }}{% if not loop.last %},{% endif %}

{% endfor %}
FROM decided
