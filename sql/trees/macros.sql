{# Macros that the trees' templates share. #}

{% macro columns(layout) %}{% for at in range(layout.width) %}, v{{ at }}{% endfor %}{% endmacro %}

{# A number that is one for all nodes, or is listed by node. #}
{% macro by_node(numbers, type="INTEGER") %}{{ numbers[0] if numbers | length == 1 else pick(numbers, "node" | safe, type) }}{% endmacro %}

{# The value in a prepared row that a Scan reads. #}
{% macro value_of(layout, scan) %}
{%- set columns = [] %}
{%- for at in scan.columns %}{% set _ = columns.append(alias("v", at)) %}{% endfor %}
{%- set column = columns[0] if columns | length == 1 else element(array(columns), by_node(scan.picks)) %}
{%- if not layout.packed %}{{ column }}
{%- else %}
    {%- set bin %}({{ shift_right(column, by_node(scan.offsets)) }} & {{ by_node(scan.masks, "BIGINT") }}){% endset %}
    {%- if scan.dropped != [0] %}{{ shift_right("(%s + %s)" | safe % (bin, by_node(scan.roundings, "BIGINT")), by_node(scan.dropped)) }}
    {%- else %}{{ bin }}{% endif %}
{%- endif %}
{%- endmacro %}

{# A node's branch for the value v: 0 if it is missing, then a category's number, or 1 and 2 around the threshold. #}
{% macro branch(v, threshold, no_threshold) -%}
CASE WHEN {{ v }} IS NULL THEN 0 WHEN {{ threshold }} = {{ no_threshold }} THEN {{ to_int(v) }} ELSE 1 + {{ to_int("%s > %s" | safe % (v, threshold)) }} END
{%- endmacro %}

{# The weight of a group of rows, and its impurity times that weight, from its statistics: a weight for each class. #}
{% macro weight_of(statistics, criterion) %}{{ statistics[0] if criterion == "squared_error" else sum_of(statistics) }}{% endmacro %}
{% macro disorder(statistics, weight, criterion) %}
{%- if criterion == "gini" %}({{ weight }} - {% call(s) sum_of(statistics) %}{{ s }} * {{ s }}{% endcall %} / {{ weight }})
{%- else %}({{ xlogx(weight) }} - {% call(s) sum_of(statistics) %}{{ xlogx(s) }}{% endcall %})
{%- endif %}
{%- endmacro %}

{# A row's draw for one of at most `most` trees. #}
{% macro tree_draw(tree, salts, most) %}{{ draw("(id %% 2147483647 * %d + %s)" | safe % (most, tree), salts) }}{% endmacro %}
