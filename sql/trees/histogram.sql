{# The statistics of every value of every feature, for all of a level's nodes at once.
   Takes: work (prepared rows), layout, counted (nodes below this number), classes (0 for a numeric target), weighted,
   fractions (whether rows are split), coarse (for each feature, the low bits to drop from its bin), drawn (for each draw,
   the feature of each node; none for all features), by_feature (scan once a feature, which is faster for small integers).
   Returns: node, feature, x (NULL if missing), n, and s<class>; for a numeric target s0, s1, s2: weight, sum, squares. #}
{% from "trees/macros.sql" import value_by_node %}
{% set w = "w" | safe if weighted else 1.0 %}
{% set n %}{% if fractions %}sum(fraction){% else %}count(*){% endif %}{% endset %}
{% set features, values = [], [] %}
{% for item in drawn or layout.slots %}
    {% if drawn %}
        {% set value = value_by_node(layout, item) %}
        {% set bits = lookup(coarse, item | map(attribute="position")) %}
        {% if bits | max %}
            {% set drop = pick(bits, "node" | safe, "INTEGER") %}
            {% set value = shift_right("(%s + %s - 1)" | safe % (value, shift_left(1, drop)), drop) %}
        {% endif %}
    {% elif layout.packed %}
        {% set bin %}({{ shift_right(alias("v", item.column), item.offset) }} & {{ item.mask }}){% endset %}
        {% set drop = coarse[item.position] %}
        {% set value %}{% if drop %}({{ bin }} + {{ 2 ** drop - 1 }}){% else %}{{ bin }}{% endif %}{% endset %}
        {% set value = shift_right(value, drop) if drop else value %}
    {% else %}
        {% set value = alias("v", item.column) %}
    {% endif %}
    {% set _ = values.append(value) %}
{% endfor %}
{% set sums %}{{ n }} AS n
{%- if weighted %}, sum(w) AS w{% endif %}
{%- if not classes %}, {{ total(weighted, "y" | safe) }} AS s1, {{ total(weighted, "y * y" | safe) }} AS s2{% endif %}
{% endset %}
{% set class = ", y" | safe if classes else "" | safe %}
{% set size = "w" | safe if weighted else "n" | safe %}
SELECT node
    , {% if drawn %}{{ pick(interleave(drawn) | map(attribute="position") | list, ("node * %d + feature" % drawn | length) | safe, "INTEGER") }}{% else %}feature{% endif %} AS feature
    , {% if layout.packed %}{{ to_int("nullif(x, 0)" | safe) }}{% else %}x{% endif %} AS x
    , {{ to_double("sum(n)" | safe) }} AS n
{% for k in range(classes) %}
    , {{ to_double("sum(CASE WHEN y = %d THEN %s ELSE 0 END)" | safe % (k, size)) }} AS s{{ k }}
{% else %}
    , {{ to_double("sum(%s)" | safe % size) }} AS s0, sum(s1) AS s1, sum(s2) AS s2
{% endfor %}
FROM (
{% if by_feature %}
{% for value in values %}
    {% if not loop.first %}
    UNION ALL
    {% endif %}
    SELECT node, {{ loop.index0 }} AS feature, x{{ class }}, {{ sums }}
    FROM (SELECT *, {{ small(value, layout.slots[loop.index0].mask // 2 ** coarse[loop.index0] + 1 if not drawn else layout.largest) }} AS x FROM {{ work }} WHERE node < {{ counted }}) AS cells
    GROUP BY node, x{{ class }}
{% endfor %}
{% else %}
    SELECT node, feature, x{{ class }}, {% if fractions %}fraction{% else %}1{% endif %} AS n{% if weighted %}, w{% endif %}

    {% if not classes %}
        , {{ w }} * y AS s1, {{ w }} * y * y AS s2
    {% endif %}
    FROM (
        SELECT node, y{% if weighted %}, w{% endif %}{% if fractions %}, fraction{% endif %}, {{ unpivot(feature=range(values | length), x=values) }}
        FROM {{ work }} AS prepared
        WHERE node < {{ counted }}
    ) AS cells
{% endif %}
) AS counted
GROUP BY node, counted.feature, counted.x
