{# How the rows to score differ from the training rows. Takes: rows, features, limit (rows, or none).
   Returns: the rows, and for each feature how many have it and whether it is constant. #}
SELECT count(*)
{% for f in features %}
{% set filled %}{{ f.alias }} {% if f.reading == "text" %}<> ''{% else %}IS NOT NULL{% endif %}{% endset %}
    , count(CASE WHEN {{ filled }} THEN 1 END), min({{ f.alias }}) = max({{ f.alias }})
{% endfor %}
FROM (SELECT * FROM {{ rows }} AS features{% if limit %} LIMIT {{ limit }}{% endif %}) AS sample
