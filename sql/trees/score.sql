{# One tree. Takes: walk, outcomes, spread (for C4.5: each class's share
   for a row that a missing value sends down several branches), plain (return the outcome's number itself).
   Returns: value; or p<class>, with choice and confidence unless `spread`. #}
{% from "trees/walk.sql" import coded, descend %}
{% set outcome = "outcome" | safe %}
{% set spread_features = walk.features if spread else [] %}
{% set kept %}{{ carry }}{% for f in spread_features %}, {{ f.alias }}{% endfor %}{% endset %}
WITH level0 AS (
    SELECT {{ kept }}{% if walk.steps %}, v{% endif %},
{{ walk.crowns[0] }} AS edge
    FROM {% if walk.outcomes %}{{ coded(walk, categories, "features" | safe) }}{% else %}features{% endif %}

    {{ fence() }}
)
{{- descend(walk, kept, in_order=true) }}
SELECT {{ carry }}
{% if plain %}
    , outcome
{% elif not classes %}
    , {{ pick(outcomes.columns[0], outcome) }} AS value
{% elif spread %}
{% for class in classes %}
    , coalesce({{ pick(outcomes.columns[class.id], outcome) }}, {{ spread[class.id] }}) AS p{{ class.id }}  {{ comment(class.label) }}
{% endfor %}
{% else %}
    , {{ pick(outcomes.choices, outcome, "INTEGER") }} AS choice
    , {{ pick(outcomes.confidences, outcome) }} AS confidence
{% for class in classes %}
    , {{ pick(outcomes.columns[class.id], outcome) }} AS p{{ class.id }}  {{ comment(class.label) }}
{% endfor %}
{% endif %}
{% if spread %}
FROM (
    SELECT *{% for f in spread_features if f.kind == "categorical" %}, {{ code(f.alias, categories[f.id]) }} AS c{{ f.id }}{% endfor %}

    FROM reached
    {{ fence() }}
) AS coded
{% else %}
FROM reached
{% endif %}
