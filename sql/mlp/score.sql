{# One step a layer, one term a weight. Takes: design, layers (each unit's weights, bias first), activation. Returns: s<class>. #}
{% from "features/design.sql" import encoded, product %}
{% from "mlp/activation.sql" import activate %}
WITH layer0 AS (
    SELECT *
{{ encoded(design) }}
    FROM features
    {{ fence() }}
{% for layer in layers %}
{% set is_first, is_last = loop.first, loop.last %}
), layer{{ loop.index }} AS (
    SELECT {{ carry }}
    {% for weights in layer %}
    {% set x %}{% if is_first %}{{ product(design, weights, 0) }}{% else %}{{ weights[0] }} + {% call(at) sum_of(range(weights | length - 1)) %}{{ weights[at + 1] }} * a{{ at }}{% endcall %}{% endif %}{% endset %}
        , {% if is_last %}{{ x }} AS s{{ loop.index0 }}{% else %}{{ activate(x, activation) }} AS a{{ loop.index0 }}{% endif %}

    {% endfor %}
    FROM layer{{ loop.index0 }}
    {{ fence() }}
{% endfor %}
)
SELECT * FROM layer{{ layers | length }}
