{# Takes: design, weights (by output), positive (of two classes, which share one output), one_vs_rest, slopes and offsets
   (that calibrate each output). Returns: s<class>. #}
{% from "features/design.sql" import encoded, product %}
WITH margins AS (
    SELECT {{ carry }}
    {% for output in weights %}
    {% set margin = product(design, output, loop.index0) %}
        , {% if slopes %}{{ offsets[loop.index0] }} + {{ slopes[loop.index0] }} * ({{ margin }}){% else %}{{ margin }}{% endif %} AS m{{ loop.index0 }}
    {% endfor %}
    FROM (
        SELECT *
{{ encoded(design) }}
        FROM features
        {{ fence() }}
    ) AS encoded
    {{ fence() }}
)
SELECT {{ carry }}
{% for class in classes %}
{% set m = alias("m", class.id) %}
    {% if weights | length == 1 %}
    , {% if class.id == positive %}m0{% else %}{{ 0.0 }}{% endif %} AS s{{ class.id }}  {{ comment(class.label) }}
    {% elif one_vs_rest %}
    {# The logarithm of the sigmoid, which stays finite however low every margin is. #}
    , least({{ m }}, 0) - ln(1 + {{ decay("-abs(%s)" | safe % m) }}) AS s{{ class.id }}  {{ comment(class.label) }}
    {% else %}
    , {{ m }} AS s{{ class.id }}  {{ comment(class.label) }}
    {% endif %}
{% endfor %}
FROM margins
