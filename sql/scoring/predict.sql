{# The scored rows as users get them. Takes: steps (of scoring/decide), kept (expressions), added (name to expression). #}
{{ steps }}
SELECT
{% for value in kept %}
    {{ value }},
{% endfor %}
    {{ results(added) }}
FROM decided
