{# Steps of a WITH clause that find each row's voters exactly, visiting only the cells that could hold one.
   Takes: space, levels, tests (the depths at which boxes are tested), rows (the model's),
   home (the levels above its cell from which a row's bound is taken), k, everyone, weights, bandwidth.
   The last step, `votes`: row_key, y, n, distance, vote. #}
{% from "knn/space.sql" import coordinates, distance, locate, to_box, to_row %}
{% set axes = range(space.width) %}
{% set point = aliases("q", space.width) %}
{% set depth = levels | length %}
{% set tie = 1.000000001 %}
WITH {{ keyed(space.features) }}, located0 AS (
{{ coordinates(space, "distinct_rows" | safe, "row_key" | safe, "q", -2) }})
{{- locate(space, levels, "row_key" | safe, "q") }}
, bounds AS (
    {# rank, not row_number: DuckDB turns that into heaps, which cannot spill. #}
    -- The k-th nearest point of the cells around a row is no nearer than its k-th nearest of all.
    SELECT row_key, max(d) * {{ tie * tie }} AS bound
    FROM (
        SELECT row_key, d, rank() OVER (PARTITION BY row_key ORDER BY d) AS place
        FROM (SELECT row_key, {{ to_row(space) }} AS d FROM located JOIN {{ rows }} AS model 
            ON {{ shift_right("model.cell" | safe, home) }} = {{ shift_right("located.cell" | safe, home) }}) AS own_cells
    ) AS ranked
    WHERE place <= {{ k }}
    GROUP BY row_key
), near0 AS (
    SELECT located.row_key, {{ point }}, bound, 0 AS box FROM located JOIN bounds ON bounds.row_key = located.row_key
{% for level in tests | reverse %}
), boxes{{ level }} AS (
    {% if loop.first %}
    SELECT cell AS box{% for at in axes %}, min(x{{ at }}) AS low{{ at }}, max(x{{ at }}) AS high{{ at }}{% endfor %}

    FROM {{ rows }} AS model
    {% else %}
    SELECT {{ shift_right("box" | safe, loop.previtem - level) }} AS box{% for at in axes %}, min(low{{ at }}) AS low{{ at }}, max(high{{ at }}) AS high{{ at }}{% endfor %}

    FROM boxes{{ loop.previtem }}
    {% endif %}
    GROUP BY 1
{% endfor %}
{% for level in tests %}
{% set above = 0 if loop.first else loop.previtem %}
), near{{ level }} AS (
    -- the boxes at depth {{ level }} that reach within the bound
    SELECT row_key, {{ point }}, bound, box
    FROM (
        SELECT row_key, {{ point }}, bound, inner_box.box, {{ to_box(space) }} AS d
        FROM near{{ above }} AS near JOIN boxes{{ level }} AS inner_box ON {{ shift_right("inner_box.box" | safe, level - above) }} = near.box
        {{ fence() }}
    ) AS tested
    WHERE d <= bound
{% endfor %}
), candidates AS (
    SELECT row_key, y, n, w, d
    FROM (
        SELECT row_key, y, n, w, bound, {{ to_row(space) }} AS d
        FROM near{{ depth }} AS near JOIN {{ rows }} AS model ON model.cell = near.box
        {{ fence() }}
    ) AS measured
    WHERE d <= bound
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
    FROM located JOIN reach ON reach.row_key = located.row_key CROSS JOIN {{ rows }} AS model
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
