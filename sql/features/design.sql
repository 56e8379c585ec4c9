{# Macros over a Design: see features/design.py. #}

{# In a select list over the features: z<feature> for each numeric one, and c<feature>, a category's code. #}
{% macro encoded(design) %}
{% for f, scale in design.numeric %}
        , coalesce({{ shifted(f.alias, scale.shift) }} * {{ scale.factor }}, 0) AS z{{ f.id }}
{% endfor %}
{% for f in design.categorical %}
        , {{ code(f.alias, design.values[f.id]) }} AS c{{ f.id }}
{% endfor %}
{% endmacro %}

{# The product of an encoded row with one weight for each column. A text feature's part is its column t<feature>_<output>. #}
{% macro product(design, weights, output) %}
{{- weights[0] }} + {% call(f) sum_of(design.features) %}
    {% set span = design.spans[f.id] %}
    {% if f.kind == "numeric" %}{{ weights[span.start] }} * z{{ f.id }}
    {% elif f.kind == "categorical" %}coalesce({{ pick(weights[span.start:span.stop], alias("c", f.id)) }}, 0)
    {% else %}coalesce(t{{ f.id }}_{{ output }}, 0)
    {% endif %}
{% endcall %}
{%- endmacro %}

{# The numeric and categorical columns of encoded rows that are not 0. Returns: the carried columns, col, amount. #}
{% macro entries(design, rows, carry) %}
{% set columns, amounts = [0], [1.0] %}
{% for f, _ in design.numeric %}
    {% set _ = columns.append(design.spans[f.id].start), amounts.append(alias("z", f.id)) %}
{% endfor %}
{% for f in design.categorical %}
    {% set _ = columns.append("c%d + %d" | safe % (f.id, design.spans[f.id].start)), amounts.append(1.0) %}
{% endfor %}
    SELECT * FROM (SELECT {{ carry }}, {{ unpivot(col=columns, amount=amounts) }} FROM {{ rows }} AS encoded) AS cells
    WHERE col IS NOT NULL AND amount <> 0
{% endmacro %}
