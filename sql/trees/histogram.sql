{# The statistics of every bin of every feature, for all of a level's nodes at once.
   Takes: work (prepared rows), layout, counted (nodes below this number), classes (0 for a numeric target), weighted,
   fractions (whether rows are split), scans (each a value to count: see `Scan` in algorithms/trees/layout.py),
   lists (what the scans look up by node; none if too many for one row),
   features (in a forest, the feature of each node's each scan),
   by_scan (group once for each scan, rather than once for all).
   Returns: node, feature, x (NULL if missing), n, and s<class>; for a numeric target s0, s1, s2: weight, sum, squares. #}
{% from "trees/macros.sql" import value_of %}
{% set labels, count = classes or 1, scans | length %}
{% set size = "w" | safe if weighted else "n" | safe %}
{% set carried %}y{% if weighted %}, w{% endif %}{% if fractions %}, fraction{% endif %}{% endset %}
{% set sums %}{% if fractions %}sum(fraction){% else %}count(*){% endif %} AS n
{%- if weighted %}, sum(w) AS w{% endif %}
{%- if not classes %}, {{ total(weighted, "y" | safe) }} AS s1, {{ total(weighted, "y * y" | safe) }} AS s2{% endif %}
{% endset %}
{% set rows %}(
    SELECT *, CAST(node * {{ labels }}{% if classes %} + y{% endif %} AS BIGINT) AS place FROM {{ work }} AS prepared WHERE node < {{ counted }}
    {{ fence() }}
){% endset %}
{% set rows = looked_up(rows, "node" | safe, lists) if lists else rows %}
-- Counting on one whole number, the cell, is several times faster than on node, class and bin.
{% if by_scan %}
{% set cells = aliases("cell", count) %}
WITH keyed AS (
    SELECT {{ carried }}
    {% for scan in scans %}
        , {{ small("(place * %d | %s)" | safe % (scan.bins, value_of(layout, scan, lists)), counted * labels * scan.bins) }} AS cell{{ loop.index0 }}
    {% endfor %}
    FROM {{ rows }} AS placed
    {{ fence() }}
), cells AS (
    SELECT *, {{ pick(scans | map(attribute="bins") | list, "scan" | safe, "INTEGER") }} AS bins
    FROM (
        SELECT CASE{% for cell in cells %} WHEN {{ cell }} IS NOT NULL THEN {{ loop.index0 }}{% endfor %} END AS scan
            , CAST(coalesce({{ cells }}, 0) AS BIGINT) AS cell, {{ sums }}
        FROM keyed
        GROUP BY GROUPING SETS ({{ cells }})
    ) AS grouped
{% else %}
{% set bins, keys = scans | map(attribute="bins") | max, [] %}
{% for scan in scans %}{% set _ = keys.append("(place * %d | %s) * %d + %d" | safe % (bins, value_of(layout, scan, lists), count, loop.index0)) %}{% endfor %}
WITH cells AS (
    SELECT {{ to_int("cell %% %d" | safe % count) }} AS scan, {{ bins }} AS bins, {{ quotient("cell" | safe, count) }} AS cell, {{ sums }}
    FROM (SELECT {{ carried }}, {{ unpivot(cell=keys) }} FROM {{ rows }} AS placed) AS keyed
    GROUP BY keyed.cell
{% endif %}
), counted AS (
    SELECT scan, {{ to_int(quotient("cell" | safe, "bins * %d" | safe % labels)) }} AS node, {{ quotient("cell" | safe, "bins" | safe) }} % {{ labels }} AS y
        , {{ to_int("nullif(cell % bins, 0)" | safe) }} AS x, {{ to_double("n" | safe) }} AS n{% if weighted %}, w{% endif %}{% if not classes %}, s1, s2{% endif %}

    FROM cells
)
SELECT node, {{ pick(features, "node * %d + scan" | safe % count, "INTEGER") if features else "scan" | safe }} AS feature, x, sum(n) AS n
{% for k in range(classes) %}
    , sum(CASE WHEN y = {{ k }} THEN {{ size }} ELSE {{ 0.0 }} END) AS s{{ k }}
{% else %}
    , sum({{ size }}) AS s0, sum(s1) AS s1, sum(s2) AS s2
{% endfor %}
FROM counted
GROUP BY node, scan, x
