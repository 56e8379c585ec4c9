{# The mean of the trees' answers. Takes: walk, outcomes. Returns: value, or p<class>. #}
{% from "trees/walk.sql" import answered, descend, planted %}
WITH {{ keyed(walk.features) }}, level0 AS (
    SELECT * FROM {{ planted(walk, categories, "distinct_rows" | safe, "row_key" | safe) }}
)
{{- descend(walk, "row_key" | safe) }}
, results AS (
    SELECT row_key
    {% for _ in outcomes.columns %}
    {% set mean %}avg(p{{ loop.index0 }}){% endset %}
        , {{ settled(mean) if classes else mean }} AS {% if classes %}p{{ loop.index0 }}{% else %}value{% endif %}

    {% endfor %}
    FROM {{ answered(outcomes) }}
    GROUP BY row_key
)
SELECT {{ carry }}, {% if classes %}{{ aliases("p", classes | length) }}{% else %}value{% endif %}

{{ rejoin() }}
