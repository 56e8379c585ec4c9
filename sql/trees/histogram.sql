{# The statistics of every value of every feature, for all of a level's nodes at once.
   Takes: work (prepared rows), layout, counted (nodes below this number), filters (whether that leaves many rows out),
   classes (0 for a numeric target), weighted, fractions (whether rows are split), scans (each a value to count: see
   `Scan` in algorithms/trees/counting.py), features (in a forest, the feature of each node's each scan),
   by_scan (one pass for each scan, rather than one for all).
   Returns: node, feature, x (NULL if missing), n, and s<class>; for a numeric target s0, s1, s2: weight, sum, squares. #}
{% from "trees/macros.sql" import value_of %}
{% set labels = classes or 1 %}
{% set size = "w" | safe if weighted else "n" | safe %}
{% set carried %}y{% if weighted %}, w{% endif %}{% if fractions %}, fraction{% endif %}{% endset %}
{% set sums %}{% if fractions %}sum(fraction){% else %}count(*){% endif %} AS n
{%- if weighted %}, sum(w) AS w{% endif %}
{%- if not classes %}, {{ total(weighted, "y" | safe) }} AS s1, {{ total(weighted, "y * y" | safe) }} AS s2{% endif %}
{% endset %}
{% set values = [] %}
{% for scan in scans %}{% set _ = values.append(value_of(layout, scan)) %}{% endfor %}
{% if layout.packed %}
-- Counting on one whole number, the cell, is several times faster than on node, class and bin.
WITH counted_rows AS {{ materialized(by_scan and filters) }}(
    SELECT *, CAST(node * {{ labels }}{% if classes %} + y{% endif %} AS BIGINT) AS place FROM {{ work }} AS prepared WHERE node < {{ counted }}
), cells AS (
{% if by_scan %}
{% for scan in scans %}
    {% set cell %}place * {{ scan.bins }} + {{ values[loop.index0] }}{% endset %}
    {% if not loop.first %}
    UNION ALL
    {% endif %}
    SELECT {{ loop.index0 }} AS scan, {{ scan.bins }} AS bins, CAST(cell AS BIGINT) AS cell, {{ sums }}
    FROM (SELECT *, {{ small(cell, counted * labels * scan.bins) }} AS cell FROM counted_rows) AS keyed
    GROUP BY keyed.cell
{% endfor %}
{% else %}
{% set bins, count, keys = scans | map(attribute="bins") | max, scans | length, [] %}
{% for value in values %}{% set _ = keys.append("(place * %d + %s) * %d + %d" | safe % (bins, value, count, loop.index0)) %}{% endfor %}
    SELECT {{ to_int("cell %% %d" | safe % count) }} AS scan, {{ bins }} AS bins, {{ quotient("cell" | safe, count) }} AS cell, {{ sums }}
    FROM (SELECT {{ carried }}, {{ unpivot(cell=keys) }} FROM counted_rows) AS keyed
    GROUP BY keyed.cell
{% endif %}
), counted AS (
    SELECT *, {{ to_int(quotient("cell" | safe, "bins * %d" | safe % labels)) }} AS node, {{ quotient("cell" | safe, "bins" | safe) }} % {{ labels }} AS y
        , {{ to_int("nullif(cell % bins, 0)" | safe) }} AS x
    FROM cells
)
{% else %}
WITH counted AS (
    SELECT *, {% if fractions %}fraction{% else %}1{% endif %} AS n
    {%- if not classes %}, {% if weighted %}w * {% endif %}y AS s1, {% if weighted %}w * {% endif %}y * y AS s2{% endif %}

    FROM (
        SELECT node, {{ carried }}, {{ unpivot(scan=range(scans | length), x=values) }}
        FROM {{ work }} AS prepared
        WHERE node < {{ counted }}
    ) AS cells
)
{% endif %}
SELECT node, {{ pick(features, "node * %d + scan" | safe % scans | length, "INTEGER") if features else "scan" | safe }} AS feature, x
    , {{ to_double("sum(n)" | safe) }} AS n
{% for k in range(classes) %}
    , {{ to_double("sum(CASE WHEN y = %d THEN %s ELSE 0 END)" | safe % (k, size)) }} AS s{{ k }}
{% else %}
    , {{ to_double("sum(%s)" | safe % size) }} AS s0, sum(s1) AS s1, sum(s2) AS s2
{% endfor %}
FROM counted
GROUP BY node, scan, x
