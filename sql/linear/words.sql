{# The text features' columns. Takes: rows, design. Returns: id, feature, col, amount. #}
{% from "text/words.sql" import amounts %}
{% for f in design.texts %}
{% if not loop.first %}
UNION ALL
{% endif %}
SELECT id, {{ f.id }} AS feature, code + {{ design.spans[f.id].start }} AS col, amount FROM (
{{ amounts(rows, "id" | safe, f, design.values[f.id], design.rarities[f.id]) }}) AS amounts
{% endfor %}
