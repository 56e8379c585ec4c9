{# Installs a model's scoring macro or, with no body, removes it (DuckDB). Takes: macro, body, store (its default alias, where the body reads it). #}
{% if body %}
CREATE OR REPLACE MACRO {{ macro }}(sqlclf_source{% if store %}, sqlclf_store := {{ store }}{% endif %}) AS TABLE
{{ body }}
{% else %}
DROP MACRO TABLE IF EXISTS {{ macro }}
{% endif %}
