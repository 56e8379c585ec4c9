{# Installs a model's scoring macro or, with no body, removes it (DuckDB). Takes: macro, body. #}
{% if body %}
CREATE OR REPLACE MACRO {{ macro }}(sqlclf_source) AS TABLE
{{ body }}
{% else %}
DROP MACRO TABLE IF EXISTS {{ macro }}
{% endif %}
