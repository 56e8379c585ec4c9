{# Takes: rows, features. Returns: each feature's least and greatest value. #}
SELECT {% for f in features %}min({{ f.alias }}), max({{ f.alias }}){% if not loop.last %}, {% endif %}{% endfor %}

FROM {{ rows }} AS examples
