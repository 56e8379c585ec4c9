{# A macro for the discriminants' densities. A feature is judged given those before it: if one of them is missing it is
   judged alone, and if it is missing itself it is left out. NULL does the choosing. #}

{% macro centred(features, shifts) %}
    SELECT *
    {% for f in features %}
        , {{ shifted(f.alias, shifts[loop.index0]) }} AS z{{ loop.index0 }}
    {% endfor %}
    FROM features
    {{ fence() }}
{% endmacro %}
