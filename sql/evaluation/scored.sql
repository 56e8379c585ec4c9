{# Each labelled row's outcome. Takes: steps (of scoring/decide), regress, labels (the model's, as values),
   probabilities (the classes whose own are wanted).
   Returns: label, w, and value; or choice, confidence, y (NULL if the model lacks the class), p_actual and p<class>. #}
{{ steps }}
SELECT sqlclf_label AS label, sqlclf_weight AS w
{% if regress %}
    , value
FROM decided
{% else %}
    , choice, confidence, y, CASE y{% for _ in labels %} WHEN {{ loop.index0 }} THEN p{{ loop.index0 }}{% endfor %} ELSE {{ 0.0 }} END AS p_actual
    {% for class in probabilities %}
    , p{{ class }}
    {% endfor %}
FROM (SELECT *, {{ code("sqlclf_label" | safe, labels) }} AS y FROM decided) AS outcomes
{% endif %}
