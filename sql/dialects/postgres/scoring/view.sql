{# As scoring/view. A filter on the view would not pass the fences of `query`, so each row is scored by itself. #}
CREATE OR REPLACE VIEW {{ view }} AS
{% if of_row %}
SELECT {% if kept is none %}sqlclf_source.*, {% else %}{% for column in kept %}sqlclf_source.{{ name(column) }}, {% endfor %}{% endif %}sqlclf_scored.*
FROM {{ relation }} AS sqlclf_source CROSS JOIN LATERAL (
{{ of_row() }}
) AS sqlclf_scored
{% else %}
{{ query }}
{% endif %}
