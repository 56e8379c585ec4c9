{# Categories that training never met. Takes: rows, features, categories.
   Returns for each feature: the rows that have one, and an example. #}
SELECT 0
{% for f in features %}
    , count(u{{ f.id }}), min(u{{ f.id }})
{% endfor %}
FROM (
    SELECT 0
    {% for f in features %}
        , CASE WHEN c{{ f.id }} IS NULL{% if f.reading == "text" %} AND {{ f.alias }} <> ''{% endif %} THEN {{ f.alias }} END AS u{{ f.id }}
    {% endfor %}
    FROM (
        SELECT *
        {% for f in features %}
            , {{ code(f.alias, categories[f.id]) }} AS c{{ f.id }}
        {% endfor %}
        FROM {{ rows }} AS features
    ) AS coded
    WHERE {% for f in features %}c{{ f.id }} IS NULL{% if not loop.last %} OR {% endif %}{% endfor %}

) AS unseen
