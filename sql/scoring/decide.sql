{# From rows to decisions, for every algorithm.
   Takes: first_steps (of scoring/steps), scores, carry, classes, positive,
   threshold (or none), risks (for each class that could be predicted: how its costs differ from 0 and 1).
   Returns steps of a WITH clause. The last, `decided`, has the carried columns and either value, or choice (the class's
   number), confidence, p<class> and, for two classes, log_odds. Ties go to the first class. #}
{% set two = classes | length == 2 %}
{{ first_steps }}
{% if scores.kind == "value" %}
, decided AS (
    SELECT * FROM scores
{% else %}
{% if scores.kind == "log" %}
, ranked AS (
    SELECT *, {{ greatest_of("s", classes) }} AS best FROM scores
    {{ fence() }}
), relative AS (
    SELECT {{ carry }}
        , CASE{% for class in classes %} WHEN s{{ class.id }} = best THEN {{ class.id }}{% endfor %} END AS choice
    {% if two %}
        , s{{ positive }} - s{{ 1 - positive }} AS log_odds
    {% endif %}
    {% for class in classes %}
        {% set gap %}s{{ class.id }} - best{% endset %}
        , {{ decay(gap) }} AS e{{ class.id }}
    {% endfor %}
    FROM ranked
    {{ fence() }}
), likeliest AS (
    SELECT {{ carry }}, choice, 1 / total AS confidence{% if two %}, log_odds{% endif %}

    {% for class in classes %}
        , e{{ class.id }} / total AS p{{ class.id }}
    {% endfor %}
    FROM (SELECT *, {% call(class) sum_of(classes) %}e{{ class.id }}{% endcall %} AS total FROM relative {{ fence() }}) AS summed
{% else %}
, likeliest AS (
    SELECT *
    {% if not scores.decides %}
        , CASE{% for class in classes %} WHEN p{{ class.id }} = confidence THEN {{ class.id }}{% endfor %} END AS choice
    {% endif %}
    {% if two %}
        , CASE WHEN p{{ positive }} <= 0 THEN {{ to_double("-Infinity") }} WHEN p{{ 1 - positive }} <= 0 THEN {{ to_double("Infinity") }}
            ELSE ln(p{{ positive }}) - ln(p{{ 1 - positive }}) END AS log_odds
    {% endif %}
    FROM {% if scores.decides %}scores{% else %}(SELECT *, {{ greatest_of("p", classes) }} AS confidence FROM scores {{ fence() }}) AS ranked{% endif %}

{% endif %}
{% if threshold is none and not risks %}
), decided AS (
    SELECT * FROM likeliest
{% else %}
), chosen AS (
    {% if threshold is not none %}
    SELECT *, CASE WHEN p{{ positive }} >= {{ threshold }} THEN {{ positive }} ELSE {{ 1 - positive }} END AS cheapest
    FROM likeliest
    {% else %}
    -- The class of least expected cost. Each g is that cost, negated, plus 1.
    SELECT *, CASE {{ greatest_of("g", classes) }}{% for class in classes %} WHEN g{{ class.id }} THEN {{ class.id }}{% endfor %} END AS cheapest
    FROM (
        SELECT *
        {% for class in classes %}
            , p{{ class.id }} - {% call(risk) sum_of(risks.get(class.id, [])) %}{{ risk[1] }} * p{{ risk[0] }}{% endcall %} AS g{{ class.id }}
        {% endfor %}
        FROM likeliest
        {{ fence() }}
    ) AS gains
    {% endif %}
), decided AS (
    SELECT {{ carry }}, cheapest AS choice{% if two %}, log_odds{% endif %}{% for class in classes %}, p{{ class.id }}{% endfor %}

        , CASE cheapest{% for class in classes %} WHEN {{ class.id }} THEN p{{ class.id }}{% endfor %} END AS confidence
    FROM chosen
{% endif %}
{% endif %}
)
