{# Adds to the features each text column's sums of word weights. Takes: sums (feature, weights by output, rarities), categories.
   Reads `plain_features`. Returns: its columns, and t<feature>_<output>. #}
{% from "text/words.sql" import amounts %}
WITH {{ keyed(sums | map(attribute="feature") | list, "plain_features" | safe) }}, results AS (
    SELECT row_key
    {% for text in sums %}
    {% for weights in text.weights %}
        , sum(CASE WHEN feature = {{ text.feature.id }} THEN amount * {{ pick(weights, "code" | safe) }} END) AS t{{ text.feature.id }}_{{ loop.index0 }}
    {% endfor %}
    {% endfor %}
    FROM (
    {% for text in sums %}
        {% if not loop.first %}
        UNION ALL
        {% endif %}
        SELECT {{ text.feature.id }} AS feature, * FROM (
{{ amounts("distinct_rows" | safe, "row_key" | safe, text.feature, categories[text.feature.id], text.rarities) }}        ) AS amounts
    {% endfor %}
    ) AS words
    GROUP BY row_key
)
SELECT {{ carry }}{% for f in features %}, {{ f.alias }}{% endfor %}

{% for text in sums %}
{% for _ in text.weights %}
    , t{{ text.feature.id }}_{{ loop.index0 }}
{% endfor %}
{% endfor %}
{{ rejoin() }}
