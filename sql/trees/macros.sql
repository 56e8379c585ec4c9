{# Macros that the trees' templates share. #}

{% macro columns(layout) %}{% for at in range(layout.width) %}, v{{ at }}{% endfor %}{% endmacro %}

{# The value, in a prepared row, of a feature that differs from node to node. `slots` has each node's. #}
{% macro value_by_node(layout, slots, node="node" | safe) %}
{%- set used = slots | map(attribute="column") | unique | sort | list %}
{%- set index = dict(zip(used, range(used | length))) %}
{%- set values %}{% for at in used %}v{{ at }}{% if not loop.last %}, {% endif %}{% endfor %}{% endset %}
{%- set column = values if used | length == 1 else element(array(values), pick(lookup(index, slots | map(attribute="column")), node, "INTEGER")) %}
{%- if layout.packed -%}
({{ shift_right(column, pick(slots | map(attribute="offset") | list, node, "INTEGER")) }} & {{ pick(slots | map(attribute="mask") | list, node, "BIGINT") }})
{%- else %}{{ column }}{% endif %}
{%- endmacro %}

{# A node's branch for the value v: 0 if it is missing, then a category's number, or 1 and 2 around the threshold. #}
{% macro branch(v, threshold, no_threshold) -%}
CASE WHEN {{ v }} IS NULL THEN 0 WHEN {{ threshold }} = {{ no_threshold }} THEN {{ to_int(v) }} WHEN {{ v }} > {{ threshold }} THEN 2 ELSE 1 END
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
