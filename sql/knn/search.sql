{# Steps of a WITH clause that find each row's voters exactly, visiting only the cells that could hold one.
   Takes: space, levels, tests (the depths at which boxes are tested; none to measure every pair), rows (the model's),
   home (the levels above its cell from which a row's first bound is taken),
   scouted (the share of that bound within which it looks for a tighter one, or none), k, everyone, weights, bandwidth.
   The last step, `votes`: row_key, y, n, distance, vote. #}
{% from "knn/space.sql" import coordinates, distance, is_within, locate, norm, to_box, to_row %}
{% set axes = range(space.width) %}
{% set point = aliases("q", space.width) %}
{% set tie = 1.000000001 %}
{# The k-th nearest of some points is no nearer than the k-th nearest of all. Fewer than k bound nothing, unless they
   are all that the model has; a row's own cell always has k. #}
{% macro kth(measured) %}
    {# rank, not row_number: DuckDB turns that into heaps, which cannot spill. #}
    SELECT row_key, max(d) * {{ tie * tie }} AS bound
    FROM (SELECT row_key, d, rank() OVER (PARTITION BY row_key ORDER BY d) AS place FROM {{ measured }} AS measured) AS ranked
    WHERE place <= {{ k }}
    GROUP BY row_key
    HAVING count(*) >= {{ k if levels else 1 }}
{% endmacro %}
{# The points within the bound, in the cells that reach within a share of it. #}
{% macro search(bounded, share) %}
    {% set near = namespace(rows="(SELECT *, 0 AS box FROM %s)" | safe % bounded) %}
    {% for level in tests %}
    {% set rows %}(
        SELECT {{ query }}, inner_box.box
        FROM {{ near.rows }} AS near
        JOIN boxes{{ level }} AS inner_box ON {{ shift_right("inner_box.box" | safe, level - (0 if loop.first else loop.previtem)) }} = near.box
        WHERE {{ to_box(space) }} <= bound{% if share != 1 %} * {{ share }}{% endif %}

        {{ fence() }}
    ){% endset %}
    {% set near.rows = rows %}
    {% endfor %}
    SELECT row_key, y, n, w, {{ to_row(space) }} AS d
    FROM {{ near.rows }} AS near {% if tests %}JOIN model ON model.cell = near.box{% else %}CROSS JOIN model{% endif %}

    WHERE {{ is_within(space) }}
{% endmacro %}
{% set query %}row_key, {{ point }}, q_norm, bound{% endset %}
WITH model AS (
    SELECT *, {{ norm(space, "x") }} AS x_norm FROM {{ rows }} AS stored
), {{ keyed(space.features) }}, located0 AS (
{{ coordinates(space, "distinct_rows" | safe, "row_key" | safe, "q", -2) }})
{{- locate(space, levels, "row_key" | safe, "q") }}
, bounded AS (
    SELECT located.row_key, {{ point }}, {{ norm(space, "q") }} AS q_norm, bound
    FROM located JOIN (
    {% set own_cell %}(
        SELECT row_key, {{ to_row(space) }} AS d
        FROM located JOIN model ON {{ shift_right("model.cell" | safe, home) }} = {{ shift_right("located.cell" | safe, home) }}
    ){% endset %}
{{ kth(own_cell) }}) AS bounds ON bounds.row_key = located.row_key
{% for level in tests | reverse %}
), boxes{{ level }} AS (
    {% if loop.first %}
    SELECT cell AS box{% for at in axes %}, min(x{{ at }}) AS low{{ at }}, max(x{{ at }}) AS high{{ at }}{% endfor %}

    FROM model
    {% else %}
    SELECT {{ shift_right("box" | safe, loop.previtem - level) }} AS box{% for at in axes %}, min(low{{ at }}) AS low{{ at }}, max(high{{ at }}) AS high{{ at }}{% endfor %}

    FROM boxes{{ loop.previtem }}
    {% endif %}
    GROUP BY 1
{% endfor %}
{% if scouted %}
), tightened AS (
    SELECT loose.row_key, {{ point }}, q_norm, least(loose.bound, tight.bound) AS bound
    FROM bounded AS loose LEFT JOIN (
{{ kth("(%s)" | safe % search("bounded" | safe, scouted)) }}) AS tight ON tight.row_key = loose.row_key
{% endif %}
), candidates AS (
{{ search(("tightened" if scouted else "bounded") | safe, 1) }}
), reach AS (
    -- The nearest distance, and the k-th when each point counts for its n rows.
    SELECT row_key, min(d) AS nearest, max(CASE WHEN through - n < {{ k }} THEN d END) * {{ tie }} AS kth
    FROM (
        SELECT row_key, d, n, sum(n) OVER (PARTITION BY row_key ORDER BY d ROWS UNBOUNDED PRECEDING) AS through
        FROM candidates
    ) AS counted
    GROUP BY row_key
), voters AS (
{% if everyone %}
    SELECT located.row_key, y, n, w, {{ to_row(space) }} AS d, nearest
    FROM located JOIN reach ON reach.row_key = located.row_key CROSS JOIN model
    {{ fence() }}
{% else %}
    SELECT candidates.*, nearest FROM candidates JOIN reach ON reach.row_key = candidates.row_key WHERE d <= kth
{% endif %}
), votes AS (
    {% set far, near = distance("d" | safe, space.metric), distance("nearest" | safe, space.metric) %}
    SELECT row_key, y, n, {{ far }} AS distance, w
    {% if weights == "distance" %}
        -- Rows at distance 0 outvote all others.
        * CASE WHEN d = 0 THEN 1 ELSE {{ near }} / {{ far }} END
    {% elif weights == "similarity" %}
        -- Relative to the nearest row's, so that not all of them vanish.
        * {{ decay("(%s - %s) * (%s + %s) / %s" | safe % (near, far, near, far, sql_literal(2 * bandwidth * bandwidth)), -200) }}
    {% endif %}
        AS vote
    FROM voters
)
