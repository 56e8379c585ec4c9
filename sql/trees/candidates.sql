{# Steps of a WITH clause that find each feature's best split of each node, and the macro `branch_of` for their rows.
   Takes: histogram, statistics (its columns), rule, numeric (features below this are), features (how many), has_missing,
   min_leaf, orderings (for each, the class of each node by whose share categories are sorted), unit (a row's weight),
   bits (that hold any sum of a statistic, if all are whole numbers; else none).
   The last step, by_feature: node, feature, gain, distinct_values, weight, split_info, and the cut: ordering, place, x, missing_left.
   A gain is the fall in impurity times the node's weight; entropy is in nats. #}
{% from "trees/macros.sql" import disorder, weight_of %}
{% set criterion = rule.criterion %}
{% set regress = criterion == "squared_error" %}
{% set sums = statistics[:2] if regress else statistics %}
{% set count = sums | length %}
{% set learns = has_missing and not rule.spreads_missing %}
{% set has_subsets = features > numeric and not rule.multiway %}

{% macro share(class) -%}
{% if regress %}s1 / s0{% else %}round(CASE {{ class }}{% for s in sums %} WHEN {{ loop.index0 }} THEN {{ s }}{% endfor %} END / {{ sum_of(sums) }} * 1e12){% endif %}
{%- endmacro %}

{# The gain of a cut, with the missing values on its left or its right. d<k> are the rows to divide, l<k> those up to
   the cut, and m<k> those that have no value. #}
{% macro gain(missing_left) %}
{%- set left, right = [], [] %}
{%- for k in range(count) %}
    {%- set own = ("(l%d + m%d)" | safe % (k, k)) if missing_left else alias("l", k) %}
    {%- set _ = left.append(own), right.append("(d%d - %s)" | safe % (k, own)) %}
{%- endfor %}
{%- set nl, wl = ("(nl + nm)" | safe, "(wl + wm)" | safe) if missing_left else ("nl" | safe, "wl" | safe) %}
{%- set wr = "(wd - %s)" | safe % wl -%}
CASE WHEN {{ nl }} >= least_rows AND nd - {{ nl }} >= least_rows AND {{ wl }} > 0 AND {{ wr }} > 0 THEN
{%- if regress %} {{ wl }} * {{ wr }} / wd * power({{ left[1] }} / {{ wl }} - {{ right[1] }} / {{ wr }}, 2)
{%- else %} abs(disorder - {{ disorder(left, wl, criterion) }} - {{ disorder(right, wr, criterion) }}){% endif %} ELSE -1 END
{%- endmacro %}

{# Which branch a row of the histogram takes under the split `chosen`: -1 if missing, else 0 or 1. #}
{% macro branch_of() -%}
CASE WHEN h.x IS NULL THEN -1
        WHEN chosen.x IS NULL THEN 0
        WHEN h.feature < {{ numeric }} THEN CASE WHEN h.x <= chosen.x THEN 0 ELSE 1 END
    {% if has_subsets %}
        WHEN {{ share("ordering" | safe) }} < place OR {{ share("ordering" | safe) }} = place AND h.x <= chosen.x THEN 0
    {% endif %}
        ELSE 1 END
{%- endmacro %}

{% set steps %}
WITH sums AS (
    SELECT node, feature, count(x) AS distinct_values, sum(n) AS nt, sum(CASE WHEN x IS NULL THEN n ELSE 0 END) AS nm
    {% for s in sums %}
        , sum({{ s }}) AS t{{ loop.index0 }}{% if has_missing %}, sum(CASE WHEN x IS NULL THEN {{ s }} ELSE 0 END) AS m{{ loop.index0 }}{% endif %}

    {% endfor %}
    FROM {{ histogram }} AS h
    GROUP BY node, feature
), parents AS (
    {% if rule.spreads_missing %}
    -- Only the rows that have a value are divided.
    {% endif %}
    SELECT *, {{ weight_of(aliases("t", count), criterion) }} AS weight
    {% for k in range(count) %}
        , t{{ k }}{% if has_missing and rule.spreads_missing %} - m{{ k }}{% endif %} AS d{{ k }}
    {% endfor %}
        , nt{% if rule.spreads_missing %} - nm{% endif %} AS nd
    FROM sums
    WHERE distinct_values > 0
    {{ fence() }}
), totals AS (
    {% set divided = aliases("d", count) %}
    SELECT node, feature, distinct_values, weight, nd, nm, {{ divided }}{% if learns %}, {{ aliases("m", count) }}{% endif %}

        , {{ 0.0 if regress else disorder(divided, "nullif(%s, 0)" | safe % sum_of(divided), criterion) }} AS disorder
        , {{ weight_of(divided, criterion) }} AS wd{% if learns %}, {{ weight_of(aliases("m", count), criterion) }} AS wm{% endif %}

        , {% if rule.gain_ratio %}greatest({{ min_leaf }}, least(25, nd / {{ 10.0 * count }})){% else %}{{ min_leaf }}{% endif %} - {{ 1e-6 }} AS least_rows
    FROM parents
    {{ fence() }}
), ordered AS (
    {# Each running sum is dear, so whole numbers share a double, as many as fit in its 53 bits. #}
    {% set words = (["n" | safe] + sums) | batch(53 // bits if bits else 1) | list %}
    {% set packed %}{% for word in words %}, {% for s in word %}{% if not loop.first %} + {{ 2.0 ** (bits * loop.index0) }} * {% endif %}{{ s }}{% endfor %} AS word{{ loop.index0 }}{% endfor %}{% endset %}
    SELECT node, feature, 0 AS ordering, {{ 0.0 }} AS place, x{{ packed }}
    FROM {{ histogram }} AS h
    WHERE x IS NOT NULL AND feature < {{ numeric }}
    {% for classes in orderings if has_subsets %}
    UNION ALL
    SELECT node, feature, ordering, {{ share("ordering" | safe) }}, x{{ packed }}
    FROM {{ looked_up(histogram, "node" | safe, {"ordering": (classes, "INTEGER")}) }} AS categories
    WHERE x IS NOT NULL AND feature >= {{ numeric }} AND ordering >= 0
    {% endfor %}
), running AS (
    SELECT node, feature, ordering, place, x, row_number() OVER so_far AS step
    {% for word in words %}
        , sum(word{{ loop.index0 }}) OVER so_far AS word{{ loop.index0 }}
    {% endfor %}
    FROM ordered
    WINDOW so_far AS (PARTITION BY node, feature{% if has_subsets %}, ordering{% endif %} ORDER BY {% if has_subsets %}place, {% endif %}x ROWS UNBOUNDED PRECEDING)
), cuts AS (
    SELECT node, feature, ordering, place, x, step
    {% for word in words %}
    {% set whole = alias("word", loop.index0) %}
    {% for s in word %}
        , {% if loop.first %}{{ whole }}{% else %}floor({{ whole }} / {{ 2.0 ** (bits * loop.index0) }}){% endif %}
        {%- if not loop.last %} - floor({{ whole }} / {{ 2.0 ** (bits * loop.index) }}) * {{ 2.0 ** bits }}{% endif %} AS {{ "nl" | safe if s == "n" else s.replace("s", "l") | safe }}
    {% endfor %}
    {% endfor %}
    FROM running
    {{ fence() }}
), sides AS (
    SELECT *, {{ weight_of(aliases("l", count), criterion) }} AS wl
    FROM cuts JOIN totals USING (node, feature)
    {{ fence() }}
), either AS (
    -- The gain is -1 where a side would be too small.
    SELECT *, {{ gain(false) }} AS gain_right
        , {% if learns %}CASE WHEN nm > 0 THEN {{ gain(true) }} ELSE -1 END{% else %}-1{% endif %} AS gain_left
    FROM sides
    {{ fence() }}
), gains AS (
    -- Each later cut loses a trifle, so that between gains which differ only by rounding the lowest cut wins.
    SELECT *, CASE WHEN gain < 0 THEN {{ -1e300 }} ELSE gain - {{ 1e-12 }} * (ordering * distinct_values + step) * {% if regress %}(abs(gain) + {{ 1e-200 }}){% else %}weight{% endif %} END AS standing
    FROM (SELECT *, greatest(gain_right, gain_left) AS gain FROM either {{ fence() }}) AS better
    {{ fence() }}
), by_feature AS (
    {% macro best(x) %}{{ where_greatest(x | safe, "standing" | safe) }}{% endmacro %}
    SELECT node, feature, max(distinct_values) AS distinct_values, max(weight) AS weight
        , {{ best("ordering") if has_subsets else 0 }} AS ordering, {{ best("place") if has_subsets else 0.0 }} AS place, {{ best("x") }} AS x
        , {% if learns %}{{ best("gain_left - gain_right - 1e-9 * abs(gain_right)") }} > 0{% else %}FALSE{% endif %} AS missing_left
    {% if rule.gain_ratio %}
        , max(gain) - {{ unit }} * ln({{ to_double("greatest(count(CASE WHEN gain >= 0 THEN 1 END), 1)" | safe) }}) AS gain
        , {{ best(disorder(["wl" | safe, "(wd - wl)" | safe, "(weight - wd)" | safe], "weight" | safe, criterion)) }} AS split_info
    {% else %}
        , max(gain) AS gain, {{ 0.0 }} AS split_info
    {% endif %}
    FROM gains
    GROUP BY node, feature
    HAVING max(gain) >= 0
{% if rule.multiway and features > numeric %}
    {% set own = sum_of(sums) %}
    UNION ALL
    -- one branch for each category
    SELECT h.node, h.feature, max(distinct_values), max(weight), 0, {{ 0.0 }}, NULL, FALSE
        , max(disorder) - sum({% if rule.spreads_missing %}CASE WHEN x IS NOT NULL THEN {% endif %}{{ disorder(sums, own, criterion) }}{% if rule.spreads_missing %} END{% endif %})
        , {{ xlogx("max(weight)" | safe) }} - sum({{ xlogx(own) }})
    FROM {{ histogram }} AS h JOIN totals ON totals.node = h.node AND totals.feature = h.feature
    WHERE h.feature >= {{ numeric }}
    GROUP BY h.node, h.feature
    HAVING count(CASE WHEN n >= {{ min_leaf - 1e-6 }}{% if rule.spreads_missing %} AND x IS NOT NULL{% endif %} THEN 1 END) >= 2
{% endif %}
)
{% endset %}
