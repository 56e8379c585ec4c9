{# The mean of the trees' answers. Takes: walk, outcomes. Returns: value, or p<class>. #}
{% from "trees/walk.sql" import descend, values %}
WITH {{ keyed(walk.features) }}, level0 AS (
    SELECT row_key, v, {{ unpivot(node=walk.roots) }}
    FROM (SELECT row_key, {{ values(walk, categories) }} AS v FROM distinct_rows {{ fence() }}) AS valued
)
{{- descend(walk, "row_key" | safe) }}
, results AS (
    SELECT row_key
    {% for shares in outcomes.columns %}
    {% set mean %}avg({{ pick(shares, "outcome" | safe) }}){% endset %}
        , {{ settled(mean) if classes else mean }} AS {% if classes %}p{{ loop.index0 }}{% else %}value{% endif %}

    {% endfor %}
    FROM reached
    GROUP BY row_key
)
SELECT {{ carry }}, {% if classes %}{{ aliases("p", classes | length) }}{% else %}value{% endif %}

{{ rejoin() }}
