{# Training rows as a Design has them. Takes: rows, design, identified. Returns: y, w, perhaps id, z<feature>, c<feature>. #}
{% from "features/design.sql" import encoded %}
SELECT y, w{% if identified %}, id{% endif %}

{{ encoded(design) }}
FROM {{ rows }} AS examples
{{ fence() }}
