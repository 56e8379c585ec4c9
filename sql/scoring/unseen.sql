{# Categories that training never met. Takes: rows (features of scoring/cells), features, categories.
   Returns for each feature: the rows that have one, and an example. #}
SELECT 0
{% for f in features %}
    , sum(CASE WHEN u{{ f.id }} IS NOT NULL THEN sqlclf_cell_rows END), min(u{{ f.id }})
{% endfor %}
FROM (
    SELECT sqlclf_cell_rows
    {% for f in features %}
        , CASE WHEN c{{ f.id }} IS NULL{% if f.reading == "text" %} AND {{ f.alias }} <> ''{% endif %} THEN {{ f.alias }} END AS u{{ f.id }}
    {% endfor %}
    FROM (
        SELECT *
        {% for f in features %}
            , {{ code(f.alias, categories[f.id]) }} AS c{{ f.id }}
        {% endfor %}
        FROM ({{ rows }}) AS features
    ) AS coded

) AS unseen
