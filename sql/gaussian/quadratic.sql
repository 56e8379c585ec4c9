{# Each class's log density, up to a constant. Takes: features, shifts, groups (of classes, a step each), and by class:
   whiteners, centres, means, precisions, log_given, log_alone. Returns: the columns of `features`, and g<class>. #}
{% from "gaussian/centred.sql" import centred %}
{% set width = features | length %}
WITH densities0 AS (
{{ centred(features, shifts) }}
{% for group in groups %}
), densities{{ loop.index }} AS (
    SELECT {{ carry }}{% for f in all_features %}, {{ f.alias }}{% endfor %}, {{ aliases("z", width) }}{% if group[0].id %}, {{ aliases("g", group[0].id) }}{% endif %}

    {% for class in group %}
    {% set k = class.id %}
        , {% call(i) sum_of(range(width)) %}
            {% set alone %}(z{{ i }} - {{ means[k][i] }}) * {{ precisions[k][i] }}{% endset %}
            coalesce({{ log_given[k][i] }} - e{{ k }}_{{ i }} * e{{ k }}_{{ i }} / 2, {{ log_alone[k][i] }} - {{ alone }} * {{ alone }} / 2, 0)
        {% endcall %} AS g{{ k }}  {{ comment(class.label) }}
    {% endfor %}
    FROM (
        SELECT *
        {% for class in group %}
        {% for i in range(width) %}
            , {{ dot("z", whiteners[class.id][i][:i + 1], width) }} - {{ centres[class.id][i] }} AS e{{ class.id }}_{{ i }}
        {% endfor %}
        {% endfor %}
        FROM (SELECT *{{ dot_inputs("z", width) }} FROM densities{{ loop.index0 }}) AS centred
        {{ fence() }}
    ) AS residuals
    {{ fence() }}
{% endfor %}
)
SELECT * FROM densities{{ groups | length }}
