{# Steps of a WITH clause that score the rows and take the loss's derivatives. One output a class; two classes share one.
   Takes: rows (encoded), words (or none), design, weights (by output), targets (the class of each output), loss.
   `margins` adds m<output>. `derived` adds: loss; r<output>, its slope; and q<output>, from which its curvature follows. #}
{% from "features/design.sql" import product %}
{% set outputs = range(weights | length) %}
WITH margins AS (
    SELECT encoded.*
    {% for k in outputs %}
        , {{ product(design, weights[k], k) }} AS m{{ k }}
    {% endfor %}
    FROM {{ rows }} AS encoded
    {% if words %}
    LEFT JOIN (
        SELECT id AS document
        {% for f in design.texts %}
        {% set span = design.spans[f.id] %}
        {% for k in outputs %}
            , sum(CASE WHEN feature = {{ f.id }} THEN amount * {{ pick(weights[k][span.start:span.stop], "col - %d" | safe % span.start) }} END) AS t{{ f.id }}_{{ k }}
        {% endfor %}
        {% endfor %}
        FROM {{ words }} AS words
        GROUP BY id
    ) AS texts ON document = id
    {% endif %}
    {{ fence() }}
{% if loss == "softmax" %}
), exponentials AS (
    SELECT *{% for k in outputs %}, {{ decay("m%d - best" | safe % k, -200) }} AS e{{ k }}{% endfor %}

    FROM (SELECT *, greatest({{ aliases("m", weights | length) }}) AS best FROM margins {{ fence() }}) AS ranked
    {{ fence() }}
), derived AS (
    SELECT *, ln(total) + best - CASE y{% for k in outputs %} WHEN {{ k }} THEN m{{ k }}{% endfor %} END AS loss
    {% for k in outputs %}
        , e{{ k }} / total AS q{{ k }}, e{{ k }} / total - {{ to_int("y = %d" | safe % k) }} AS r{{ k }}
    {% endfor %}
    FROM (SELECT *, {{ sum_of(aliases("e", weights | length)) }} AS total FROM exponentials {{ fence() }}) AS summed
{% else %}
), signed AS (
    -- u: the margin in the row's favour
    SELECT *
    {% for k in outputs %}
    {% set sign %}({{ to_int("y = %d" | safe % targets[k]) }} * 2 - 1){% endset %}
        , {{ sign }} AS sign{{ k }}, {{ sign }} * m{{ k }} AS u{{ k }}
        {% if loss == "logistic" %}
        , exp(-least(abs(m{{ k }}), 200)) AS e{{ k }}
        {% else %}
        , greatest(1 - {{ sign }} * m{{ k }}, 0) AS e{{ k }}
        {% endif %}
    {% endfor %}
    FROM margins
    {{ fence() }}
), derived AS (
    {% if loss == "logistic" %}
    SELECT *, {% call(k) sum_of(outputs) %}ln(1 + e{{ k }}) - least(u{{ k }}, 0){% endcall %} AS loss
    {% for k in outputs %}
        , -sign{{ k }} * CASE WHEN u{{ k }} > 0 THEN e{{ k }} ELSE 1 END / (1 + e{{ k }}) AS r{{ k }}, e{{ k }} / (1 + e{{ k }}) / (1 + e{{ k }}) AS q{{ k }}
    {% endfor %}
    {% else %}
    SELECT *, {% call(k) sum_of(outputs) %}e{{ k }} * e{{ k }}{% endcall %} AS loss
    {% for k in outputs %}
        , -2 * sign{{ k }} * e{{ k }} AS r{{ k }}, 2 * sign(e{{ k }}) AS q{{ k }}
    {% endfor %}
    {% endif %}
    FROM signed
{% endif %}
    {{ fence() }}
)
