{# Each feature's factor for each class. Takes: terms, edges. Returns: the row, feature, class, the factor's logarithm. #}
{% from "nb/terms.sql" import coded, log_factor %}
{% set ids, ys, logs = [], [], [] %}
{% for class in classes %}
{% for term in terms[class.id] %}
    {% set _ = ids.append(term.feature.id), ys.append(class.id), logs.append(log_factor(term, class)) %}
{% endfor %}
{% endfor %}
SELECT {{ carry }}, {{ unpivot(feature=ids, y=ys, log_factor=logs) }}
FROM (
{{ coded(categories, edges) }}) AS coded
