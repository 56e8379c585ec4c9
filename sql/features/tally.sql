{# The count table of each categorical feature, in one pass. Takes: rows, features, parts, weighted, limit.
   Returns: part, label, feature, the value as text or as a number, rows, weight. #}
{% set by %}{% if parts %}part, {% endif %}label{% endset %}
SELECT {% if parts %}part{% else %}0{% endif %}, label
    , CASE{% for f in features %} WHEN grouping({{ f.alias }}) = 0 THEN {{ f.id }}{% endfor %} END
    , coalesce({% for f in features if f.reading == "text" %}{{ f.alias }}, {% endfor %}{{ to_text(none) }})
    , coalesce({% for f in features if f.reading != "text" %}{{ f.alias }}, {% endfor %}{{ to_double(none) }})
    , count(*), {{ weight(weighted) }}
FROM {{ rows }} AS examples
GROUP BY GROUPING SETS ({% for f in features %}({{ by }}, {{ f.alias }}){% if not loop.last %}, {% endif %}{% endfor %})
LIMIT {{ limit }}
