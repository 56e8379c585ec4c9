{# Sums of products for each class's covariance. Takes: rows, features, shifts, parts, weighted, gappy (positions of
   features that get an indicator), pairs (of: 0, the constant; the features from 1; then the indicators), counted,
   grouped (how many indicators to group by).
   Returns: part, label, those indicators, the sum for each pair, and the weight of each counted feature's values. #}
{% set keys %}label{% for at in range(grouped) %}, z{{ features | length + loop.index }}{% endfor %}{% endset %}
SELECT {% if parts %}part{% else %}0{% endif %}, {{ keys }}
{% for i, j in pairs %}
    , {% if not i %}{{ weight(weighted) }}{% else %}sum({% if weighted %}w * {% endif %}z{{ i }}{% if j %} * z{{ j }}{% endif %}){% endif %}

{% endfor %}
{% for f in counted %}
    , {{ weight(weighted, f.alias) }}
{% endfor %}
FROM (
    SELECT *
    {% for f in features %}
        , coalesce({{ shifted(f.alias, shifts[f.id]) }}, 0) AS z{{ loop.index }}
    {% endfor %}
    {% for at in gappy %}
        , {{ to_double(to_int("%s IS NOT NULL" | safe % features[at].alias)) }} AS z{{ features | length + loop.index }}
    {% endfor %}
    FROM (SELECT * FROM {{ rows }} AS examples {{ fence() }}) AS examples
    {{ fence() }}
) AS centred
GROUP BY {% if parts %}part, {% endif %}{{ keys }}
