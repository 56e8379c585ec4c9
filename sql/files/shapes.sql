{# How the cells of text columns are written (DuckDB).
   Takes: relation, names, limit (rows, or none), markers (of missing values), gaps (markers among numbers and dates), styles.
   Returns for each column: its position, rows, the markers and gaps in it, its other cells, how many are whole numbers,
   codes, other plain numbers and marked by a point or comma, an example, and for each style how many cells fit and one that does not. #}
{% from "files/spellings.sql" import parse, stripped %}
{% set cell = name("cell") %}
WITH cells AS (
    SELECT position, {{ stripped(cell) }} AS cell, count(*) AS n
    FROM (
        SELECT {{ unpivot(position=range(names | length), cell=names) }}
        FROM (SELECT * FROM {{ relation }}{% if limit %} LIMIT {{ limit }}{% endif %})
    )
    GROUP BY ALL
), sorted AS (
    SELECT *, CASE
        WHEN coalesce(cell, '') = '' THEN 'empty'
        WHEN list_contains([{{ markers }}], cell) THEN 'marker'
        WHEN list_contains([{{ gaps }}], lower(cell)) THEN 'gap'
        WHEN regexp_full_match(cell, '0|-?[1-9]\d{0,14}') THEN 'whole'
        WHEN regexp_full_match(cell, '0\d+|-?\d{16,}') THEN 'code'
        WHEN regexp_full_match(cell, '[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?') THEN 'plain'
        ELSE 'other'
    END AS sort
    FROM cells
), fitted AS (
    SELECT *, sort NOT IN ('empty', 'marker', 'gap') AS filled
    {% for style in styles %}
        , CASE WHEN sort = 'other'{% if style == "comma" %} OR sort = 'plain' AND regexp_matches(cell, '\.\d{3}$|^[^.]*$'){% endif %} THEN {{ parse(cell, style) }} IS NOT NULL
            ELSE sort IN ({% if style in ("point", "comma") %}'whole', 'code'{% if style == "point" %}, 'plain'{% endif %}{% else %}''{% endif %}) END AS fits{{ loop.index0 }}
    {% endfor %}
    FROM sorted
)
SELECT position, sum(n)
    , coalesce(list(cell ORDER BY cell) FILTER (sort = 'marker'), [])
    , coalesce(list(cell ORDER BY cell) FILTER (sort = 'gap'), [])
    , coalesce(sum(n) FILTER (filled), 0)
    , coalesce(sum(n) FILTER (sort = 'whole'), 0)
    , coalesce(sum(n) FILTER (sort = 'code'), 0)
    , coalesce(sum(n) FILTER (sort = 'plain'), 0)
    , coalesce(sum(n) FILTER (filled AND (contains(cell, '.') OR contains(cell, ','))), 0)
    , min(cell) FILTER (filled AND sort <> 'whole')
    , [{% for style in styles %}coalesce(sum(n) FILTER (fits{{ loop.index0 }}), 0), {% endfor %}]
    , [{% for style in styles %}min(cell) FILTER (filled AND NOT fits{{ loop.index0 }}), {% endfor %}]
FROM fitted
GROUP BY position
