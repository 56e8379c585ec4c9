{# Points from which to choose cells, picked by their own coordinates since they have no order. Takes: points, space, below, salts. #}
{% set mixed %}{% call(at) sum_of(range(space.width)) %}sin(x{{ at }} * {{ 12345.6789 + at }} + y){% endcall %}{% endset %}
SELECT {{ aliases("x", space.width) }}
FROM (SELECT *, {{ cast("floor(%s * 1e8)" | safe % mixed, "BIGINT") }} AS id FROM {{ points }} AS points {{ fence() }}) AS numbered
WHERE {{ draw("id" | safe, salts) }} < {{ below }}
