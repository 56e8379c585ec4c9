{# Each class's log density less the first class's: one linear form for a complete row.
   Takes: features, shifts, and by class: slopes, offsets, whiteners, centres, means, precisions.
   Returns: the columns of `features`, and g<class>. #}
{% from "gaussian/centred.sql" import centred %}
{% set width = features | length %}
WITH centred AS (
{{ centred(features, shifts) }}
), complete AS (
    SELECT *
    {% for class in classes[1:] %}
        , {{ offsets[class.id] }} + {{ dot("z", slopes[class.id], width) }} AS l{{ class.id }}  {{ comment(class.label) }}
    {% endfor %}
    FROM (SELECT *{{ dot_inputs("z", width) }} FROM centred) AS centred
    {{ fence() }}
), incomplete AS (
    SELECT *
    {% for i in range(width) %}
        , CASE WHEN l1 IS NULL THEN {{ dot("z", whiteners[0][i][:i + 1], width) }} END AS e{{ i }}
    {% endfor %}
    FROM complete
    {{ fence() }}
)
SELECT *, {{ 0.0 }} AS g0
{% for class in classes[1:] %}
{% set k = class.id %}
    , coalesce(l{{ k }}, {% call(i) sum_of(range(width)) %}
        coalesce((e{{ i }} - {{ (centres[k][i] + centres[0][i]) / 2 }}) * {{ centres[k][i] - centres[0][i] }}
        {#- #}, (z{{ i }} - {{ (means[k][i] + means[0][i]) / 2 }}) * {{ (means[k][i] - means[0][i]) * precisions[0][i] ** 2 }}, 0)
    {% endcall %}) AS g{{ k }}
{% endfor %}
FROM incomplete
