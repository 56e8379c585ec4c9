{# A relation of the different cells of some columns, each alone in its row; or, unless `grouped`, of every row.
   Takes: rows, is_text (by column: whether it is read so), grouped.
   Returns: those columns, and sqlclf_cell_rows: how many rows have the cell. #}
{% set cells = aliases("cell", is_text | length) %}
(
    SELECT {% for column in is_text %}cell{{ loop.index0 }} AS {{ name(column) }}, {% endfor %}{% if grouped %}count(*){% else %}1{% endif %} AS sqlclf_cell_rows
    FROM (
        SELECT {% for column, text in is_text.items() %}{{ spelled(name(column)) if text else name(column) }} AS cell{{ loop.index0 }}{% if not loop.last %}, {% endif %}{% endfor %}

        FROM ({{ rows }}) AS sqlclf_input
    ) AS cells
    {% if grouped %}
    GROUP BY GROUPING SETS ({{ cells }})
    {% endif %}
)
