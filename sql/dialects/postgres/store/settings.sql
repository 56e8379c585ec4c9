{# Reads settings or, given values, sets them until the transaction ends. Takes: names, values. #}
SELECT
{% for setting in names %}
    {% if values %}set_config({{ setting }}, {{ values[loop.index0] }}, TRUE){% else %}current_setting({{ setting }}){% endif %}{% if not loop.last %},{% endif %}

{% endfor %}
