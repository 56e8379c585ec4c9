{# The first steps of every scoring query. Takes: input, features, words (of text/sums, or none), scores. #}
WITH input AS (
{{ input }}
), {% if words %}plain_{% endif %}features AS (
{{ features }}
{{ fence() }}
{% if words %}
), features AS (
{{ words }}
{% endif %}
), scores AS (
{{ scores }}
{{ fence() }}
)
