{# Macros: a unit's output from its input, and its slope from its output. #}
{% macro activate(x, activation) %}{% if activation == "relu" %}greatest({{ x }}, 0){% else %}tanh({{ x }}){% endif %}{% endmacro %}
{% macro slope(a, activation) %}{% if activation == "relu" %}sign({{ a }}){% else %}(1 - {{ a }} * {{ a }}){% endif %}{% endmacro %}
