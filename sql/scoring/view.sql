{# An export as a view. Takes: view, relation, query (which scores the relation), kept (its columns to show; none for
   all) and of_row (makes a query that scores the one row sqlclf_source; none if that would repeat work for every row). #}
CREATE OR REPLACE VIEW {{ view }} AS
{{ query }}
