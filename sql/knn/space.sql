{# Macros over a Space: see algorithms/neighbours/model.py. #}

{# Rows of features as coordinates <prefix><axis>. A missing category gets the code `absent`, and so matches nothing.
   For the cosine, points lie on the unit sphere; the zero vector, at right angles to all, gets an axis of its own. #}
{% macro coordinates(space, rows, carry, prefix, absent) %}
{% set count = space.numeric | length %}
{% set cosine = space.metric == "cosine" %}
    SELECT {{ carry }}
    {% for at in range(count) %}
        , u{{ at }}{% if cosine %} / CASE WHEN norm > 0 THEN norm ELSE 1 END{% endif %} AS {{ alias(prefix, at) }}
    {% endfor %}
    {% if space.continuous > count %}
        , {% if cosine %}1 - sign(norm){% else %}{{ 0.0 }}{% endif %} AS {{ alias(prefix, count) }}
    {% endif %}
    {% for f, values in space.categorical %}
        , {{ to_double("coalesce(%s, %d)" | safe % (code(f.alias, values), absent)) }} AS {{ alias(prefix, space.continuous + loop.index0) }}
    {% endfor %}
    FROM (
        SELECT *{% if cosine %}, sqrt({% call(at) sum_of(range(count)) %}u{{ at }} * u{{ at }}{% endcall %}) AS norm{% endif %}

        FROM (
            SELECT *
            {% for f, axis in space.numeric %}
                {# The last two terms round to 0 what is too small to square, which PostgreSQL would refuse. #}
                , coalesce({{ shifted(f.alias, axis.scale.shift) }} * {{ axis.scale.factor }}, {{ axis.filler }}) + {{ 1e-130 }} - {{ 1e-130 }} AS u{{ loop.index0 }}
            {% endfor %}
            FROM {{ rows }} AS given
        ) AS scaled
        {{ fence() }}
    ) AS measured
{% endmacro %}

{# Steps of a WITH clause from `located0` to `located`, which adds each point's cell. #}
{% macro locate(space, levels, carry, prefix) %}
{% set point = aliases(prefix, space.width) %}
, descent0 AS (
    SELECT {{ carry }}, {{ point }}, {{ array(point) }} AS v, 0 AS cell FROM located0
)
{%- for axes, thresholds in levels %}
, descent{{ loop.index }} AS (
    {% set cell = "cell" | safe %}
    {% set beyond %}{{ element("v" | safe, pick(axes, cell, "INTEGER")) }} > {{ pick(thresholds, cell) }}{% endset %}
    SELECT {{ carry }}, {{ point }}, v, 2 * cell + {{ to_int(beyond) }} AS cell
    FROM descent{{ loop.index0 }}
    {{ fence() }}
)
{%- endfor %}
, located AS (
    SELECT {{ carry }}, {{ point }}, cell FROM descent{{ levels | length }}
)
{% endmacro %}

{# A measure that orders as the distance does, from the gap along each axis. A different category is a gap of 1. #}
{% macro measure(space, gaps) %}
{%- set terms = [] %}
{%- for gap in gaps %}
    {%- if loop.index0 >= space.continuous %}{% set term %}sign(abs({{ gap }})){% if space.metric == "cosine" %} * 2{% endif %}{% endset %}
    {%- elif space.metric in ("euclidean", "cosine") %}{% set term %}{{ gap }} * {{ gap }}{% endset %}
    {%- else %}{% set term %}abs({{ gap }}){% endset %}
    {%- endif %}
    {%- set _ = terms.append(term) %}
{%- endfor %}
{%- if space.metric == "chebyshev" %}greatest({{ terms }}, 0)
{%- elif space.metric == "cosine" %}greatest({{ sum_of(terms) }} - {{ 1e-24 }}, 0){# parallel vectors differ by rounding #}
{%- else %}{{ sum_of(terms) }}{% endif %}
{%- endmacro %}

{% macro to_row(space) %}
{%- set gaps = [] %}
{%- for at in range(space.width) %}{% set _ = gaps.append("(x%d - q%d)" | safe % (at, at)) %}{% endfor %}
{{- measure(space, gaps) }}
{%- endmacro %}

{# Whether a point is within a row's bound. Where the measure is a sum of squares, a product rules most points out in
   half the steps. It needs each side's `norm`, which is a little short so that rounding never rules out too many. #}
{% macro is_within(space) %}
{%- if space.metric in ("euclidean", "cosine") and space.continuous > 4 -%}
CASE WHEN {% call(at) sum_of(range(space.continuous)) %}x{{ at }} * q{{ at }}{% endcall %} >= x_norm + q_norm - bound * {{ 0.5 }}
    THEN {{ to_row(space) }} <= bound ELSE FALSE END
{%- else %}{{ to_row(space) }} <= bound{% endif %}
{%- endmacro %}
{% macro norm(space, prefix) %}{% call(x) sum_of(aliases(prefix, space.continuous)) %}{{ x }} * {{ x }}{% endcall %} * {{ 0.5 - 1e-12 }}{% endmacro %}

{% macro to_box(space) %}
{%- set gaps = [] %}
{%- for at in range(space.width) %}{% set _ = gaps.append("(least(greatest(q%d, low%d), high%d) - q%d)" | safe % (at, at, at, at)) %}{% endfor %}
{{- measure(space, gaps) }}
{%- endmacro %}

{% macro distance(measured, metric) %}
{%- if metric == "euclidean" %}sqrt({{ measured }}){% elif metric == "cosine" %}({{ measured }} / 2){% else %}{{ measured }}{% endif %}
{%- endmacro %}
