{# Text columns as the types that their spellings give (DuckDB).
   Takes: relation, carry (alias to expression), columns (name and spelling; no spelling for a column that has a type),
   markers, gaps, check (whether to add sqlclf_surprise), ragged (whether the relation has sqlclf_short).
   Returns: the carried and the named columns. sqlclf_surprise is the position of the first cell that the spelling,
   found in a sample, did not foresee; or -1 for a short row. #}
{% from "files/spellings.sql" import parse, stripped %}
SELECT {% for column in carry %}{{ column | safe }}, {% endfor %}
{% for column, spelling in columns %}
    {% if not loop.first %}, {% endif %}v{{ loop.index0 }} AS {{ name(column) }}
{% endfor %}
{% if not columns %}0 AS sqlclf_nothing{% endif %}
{% if check %}
    , CASE WHEN FALSE THEN 0
    {% for column, spelling in columns %}
    {% if spelling and not spelling.settled %}
    {% set text, value = alias("t", loop.index0), alias("v", loop.index0) %}
    {% set is_news %}CASE WHEN {{ text }} <> '' THEN NOT list_contains([{{ markers + [""] }}], {{ stripped(text) }})
        {%- if not spelling.exact %} AND NOT list_contains([{{ gaps }}], lower({{ stripped(text) }})){% endif %} END{% endset %}
    {# Nested, so that the dear tests see only the few cells that fail the cheap one. #}
    {% if spelling.style == "text" %}
        WHEN list_contains([{{ markers }}], {{ value }}) THEN {{ loop.index0 }}
    {% elif spelling.style == "integer" %}
        WHEN CASE WHEN CAST({{ value }} AS VARCHAR) = trim({{ text }}) THEN strlen({{ text }}) > 15 ELSE {{ is_news }} END THEN {{ loop.index0 }}
    {% else %}
        WHEN CASE WHEN {{ value }} IS NULL THEN {{ is_news }} ELSE FALSE END THEN {{ loop.index0 }}
    {% endif %}
    {% endif %}
    {% endfor %}
        {% if ragged %}WHEN sqlclf_short THEN -1 {% endif %}END AS sqlclf_surprise
{% endif %}
FROM (
    SELECT {% for column, value in carry.items() %}{{ value }} AS {{ column | safe }}, {% endfor %}{% if ragged %}sqlclf_short{% else %}0{% endif %}

    {% for column, spelling in columns %}
    {% set text = to_text(name(column)) %}
    {% if not spelling %}
        , {{ name(column) }} AS v{{ loop.index0 }}
    {% elif spelling.style == "text" %}
        , {% if spelling.markers %}CASE WHEN NOT list_contains([{{ spelling.markers }}], trim({{ text }})) THEN trim({{ text }}) END
        {%- else %}trim({{ text }}){% endif %} AS v{{ loop.index0 }}
    {% else %}
    {# A failed cast is slow, so the missing cells that the sample showed are not cast. #}
    {% set cell %}{% if spelling.blanks %}CASE WHEN {% for blank in spelling.blanks %}{{ text }} = {{ blank }}{% if not loop.last %} OR {% endif %}{% endfor %} THEN NULL ELSE {{ text }} END{% else %}{{ text }}{% endif %}{% endset %}
    {% set value = parse(cell if spelling.style in ("integer", "plain") and not spelling.settled else stripped(cell), spelling.style) %}
        , {{ text }} AS t{{ loop.index0 }}
        {# A marker such as -999 would parse. #}
        , {% if spelling.markers %}CASE WHEN NOT list_contains([{{ spelling.markers }}], {{ stripped(text) }}) THEN {{ value }} END
        {%- else %}{{ value }}{% endif %} AS v{{ loop.index0 }}
    {% endif %}
    {% endfor %}
    FROM {{ relation }} AS sqlclf_input
)
