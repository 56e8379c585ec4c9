{# Each class's log prior plus its features' log factors.
   Takes: terms (of each class), log_priors, edges (of binned features), impossible (a score below it, if one can occur).
   densities (a query that adds g<class>, the log density of features that are not independent; or none).
   Returns: s<class>. #}
{% from "nb/terms.sql" import coded, log_factor %}
{% set sums %}
SELECT {{ carry }}
{% for class in classes %}
    , {{ log_priors[class.id] }}{% if densities %} + g{{ class.id }}{% endif %} + {% call(term) sum_of(terms[class.id]) %}coalesce({{ log_factor(term, class) }}, 0){% endcall %} AS s{{ class.id }}  {{ comment(class.label) }}
{% endfor %}
FROM (
{{ coded(categories, edges, densities) }}) AS coded
{% endset %}
{% if impossible %}
-- A row that every class rules out gets the priors.
SELECT {{ carry }}
{% for class in classes %}
    , CASE WHEN best > {{ impossible }} THEN s{{ class.id }} ELSE {{ log_priors[class.id] }} END AS s{{ class.id }}
{% endfor %}
FROM (
    SELECT *, {{ greatest_of("s", classes) }} AS best
    FROM ({{ sums }} {{ fence() }}) AS sums
) AS ranked
{% else %}
{{ sums }}
{% endif %}
