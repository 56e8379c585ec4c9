{# A relation of the different cells of some columns, each alone in its row; or, unless `grouped`, of every row.
   Takes: rows, cells (the columns), grouped. Returns: those columns, and sqlclf_rows: how many rows have the cell. #}
(
    SELECT {{ cells }}, {% if grouped %}count(*){% else %}1{% endif %} AS sqlclf_rows
    FROM ({{ rows }}) AS sqlclf_input
    {% if grouped %}
    GROUP BY GROUPING SETS ({{ cells }})
    {% endif %}
)
