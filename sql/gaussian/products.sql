{# Sums of products for each class's covariance. Its terms are: 0, the constant; the features from 1; then the indicators.
   Takes: rows, features, shifts, parts, weighted, gappy (positions of features that get an indicator), grouped (how many
   indicators to group by), summed (the other terms), pairs (of those; none where there are too many for one row).
   Returns: part, label, those indicators, the sum for each pair, and the weight of each feature's values. Without
   `pairs` there is a row for each term: after the indicators, the term, its sum with each, and the weight of its values. #}
{% set keys %}label{% for at in range(grouped) %}, z{{ features | length + loop.index }}{% endfor %}{% if not pairs %}, term{% endif %}{% endset %}
{% macro product(x, j) %}{{ total(weighted, "%s * z%d" | safe % (x, j) if j else x) }}{% endmacro %}
{% set centred %}(
    SELECT *
    {% for f in features %}
        , coalesce({{ shifted(f.alias, shifts[f.id]) }}, 0) AS z{{ loop.index }}
    {% endfor %}
    {% for at in gappy %}
        , {{ to_double(to_int("%s IS NOT NULL" | safe % features[at].alias)) }} AS z{{ features | length + loop.index }}
    {% endfor %}
    FROM (SELECT * FROM {{ rows }} AS examples {{ fence() }}) AS examples
    {{ fence() }}
) AS centred{% endset %}
SELECT {% if parts %}part{% else %}0{% endif %}, {{ keys }}
{% if pairs %}
{% for i, j in pairs %}
    , {{ product(alias("z", i), j) if i else weight(weighted) }}
{% endfor %}
{% for f in features %}
    , {{ weight(weighted, f.alias) }}
{% endfor %}
FROM {{ centred }}
{% else %}
{% set own, given = [1.0], [1.0] + features | map(attribute="alias") | list + [1.0] * (gappy | length - grouped) %}
{% for j in summed %}
    {% set _ = j and own.append(alias("z", j)) %}
    , {{ product("own" | safe, j) }}
{% endfor %}
    , {{ weight(weighted, "given" | safe) }}
FROM (SELECT *, {{ unpivot(term=summed, own=own, given=given) }} FROM {{ centred }}) AS terms
{% endif %}
GROUP BY {% if parts %}part, {% endif %}{{ keys }}
