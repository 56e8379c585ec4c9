{# Changes a table's columns in place, which keeps its grants. Takes: table, dropped (names), added (name and type). #}
ALTER TABLE {{ table }}
{% for column in dropped %}
    DROP COLUMN {{ name(column) }}{% if added or not loop.last %},{% endif %}

{% endfor %}
{% for column, type in added %}
    ADD COLUMN {{ name(column) }} {{ type | safe }}{% if not loop.last %},{% endif %}

{% endfor %}
