{# Sums from which each class's means and variances follow. Takes: rows, features, shifts, parts, weighted.
   Returns: part, label, and for each feature the weight of its values, their sum and the sum of their squares. #}
SELECT {% if parts %}part{% else %}0{% endif %}, label
{% for f in features %}
{% set z = alias("z", f.id) %}
    , {{ weight(weighted, z) }}, {{ total(weighted, z) }}, sum({% if weighted %}w * {% endif %}{{ z }} * {{ z }})
{% endfor %}
FROM (
    SELECT {% if parts %}part, {% endif %}label, w
    {% for f in features %}
        , {{ shifted(f.alias, shifts[f.id]) }} AS z{{ f.id }}
    {% endfor %}
    FROM {{ rows }} AS examples
    {{ fence() }}
) AS centred
GROUP BY {% if parts %}part, {% endif %}label
