{# Features under their positional names. Takes: relation, leading (other columns), features (each with its expression), condition. #}
SELECT {{ leading }}
{% for feature, value in features %}
    , {{ value }} AS {{ feature.alias }}  {{ comment(feature.name) }}
{% endfor %}
FROM {{ relation }} AS source
{% if condition %}
WHERE {{ condition }}
{% endif %}
