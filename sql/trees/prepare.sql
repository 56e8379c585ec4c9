{# The rows as the grower keeps them: y, w, and the features: an array of doubles, or their bins packed into words.
   Takes: rows, layout, shift (of a numeric target, or none), weighted, identified.
   A category counts from 1, and in a word 0 is a missing value. #}
SELECT {% if shift %}{{ shifted("y" | safe, shift) }}{% else %}CAST(y AS SMALLINT){% endif %} AS y{% if weighted %}, w{% endif %}{% if identified %}, id{% else %}, 0 AS node{% endif %}

{% if layout.packed %}
{% for word in layout.words %}
    , {% call(slot) sum_of(word) %}b{{ slot.position }} * {{ 2 ** slot.offset }}{% endcall %} AS v{{ loop.index0 }}
{% endfor %}
{% else %}
    , {{ array(aliases("b", layout.slots | length)) }} AS v0
{% endif %}
FROM (
    SELECT y, w{% if identified %}, id{% endif %}

{% for slot in layout.slots %}
    {% set x = slot.feature.alias %}
    {% if slot.categories is not none %}
        {% set value %}{{ code(x, slot.categories) }} + 1{% endset %}
    {% elif slot.curve %}
        {% set d %}({{ x }} - {{ slot.curve.centre }}){% endset %}
        {% set value %}floor({{ d }} / (abs({{ d }}) + {{ slot.curve.scale }}) * {{ slot.curve.reach }} + {{ slot.curve.reach + slot.first }}){% endset %}
    {% elif layout.packed %}
        {% set value %}CASE WHEN {{ x }} IS NOT NULL THEN {{ slot.first }} + {{ bin_of(x, slot.edges) }} END{% endset %}
    {% else %}
        {% set value = x %}
    {% endif %}
        , {% if layout.packed %}coalesce({{ cast(value, "BIGINT") }}, 0){% else %}{{ value if value is sameas x else to_double(value) }}{% endif %} AS b{{ slot.position }}
{% endfor %}
    FROM (SELECT * FROM {{ rows }} AS examples {{ fence() }}) AS examples
) AS binned
