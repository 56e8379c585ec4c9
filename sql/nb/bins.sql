{# The count table of each binned feature. Takes: rows, features, edges, parts, weighted. Returns: as features/tally. #}
{% set binned %}(
    SELECT {% if parts %}part, {% endif %}label, w
    {% for f in features %}
        , {{ bin_of(f.alias, edges[f.id]) }} AS {{ f.alias }}
    {% endfor %}
    FROM {{ rows }} AS examples
){% endset %}
{% with rows = binned, limit = 2147483647 %}{% include "features/tally.sql" %}{% endwith %}
