{# An expression: the part that a row falls in. Takes: counts, stratum, place (expressions), plans (each stratum's cuts and parts). #}
CASE WHEN {{ counts }} AND {{ place }} IS NOT NULL THEN CASE {{ stratum }}
{% for number, (cuts, parts) in plans.items() %}
    WHEN {{ number }} THEN {{ element(array(parts), bin_of(place, cuts)) }}
{% endfor %}
END ELSE 0 END
