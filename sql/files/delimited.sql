{# Text files of one layout, every cell as written (DuckDB). The sniffer is off: it misreads ordinary files silently.
   Takes: paths, layout, names (of the result), constants (Hive partitions), careful (follow cells over lines), strict.
   Returns: the named columns as text, and sqlclf_short: whether the row lacks its last cells. #}
{% set width = layout.names | length %}
{% set spare = range(width, width + 3) | list if width > 1 else [] %}
SELECT
{% for column in names %}
{% set position = layout.position(column) %}
    {% if position is none %}{{ to_text(constants.get(column)) }}{% else %}c{{ position }}{% endif %} AS {{ name(column) }},
{% endfor %}
    {% if spare %}c{{ width - 1 }} IS NULL{% else %}FALSE{% endif %} AS sqlclf_short
FROM read_csv([{{ paths }}],
    auto_detect = false, header = false, skip = {{ layout.skip }}, delim = {{ layout.separator }}, quote = '"', escape = '"',
    compression = {{ layout.compression }}, hive_partitioning = false, max_line_size = 8000000, buffer_size = 16000000,
    {# No cell reads as NULL, so NULL marks a cell that the row does not have. #}
    nullstr = {{ "\x01" }}, null_padding = true, strict_mode = {{ strict }}, parallel = {{ not careful }},
    columns = { {% for position in range(width + spare | length) %}c{{ position }}: 'VARCHAR', {% endfor %} })
{% if spare %}
WHERE CASE
    WHEN c{{ width }} IS NOT NULL AND trim(concat({% for position in spare %}c{{ position }}, {% endfor %}'')) <> ''
        THEN error(concat('sqlclf: A row has more cells than the header''s {{ width }}: "',
            replace(left(concat_ws({{ layout.separator }}{% for position in range(width + 3) %}, c{{ position }}{% endfor %}), 120), chr(10), ' '),
            '". Quote the cells that hold the separator, or remove the extra ones.'))
    {% if not careful %}
    -- DuckDB lets a quote that never closes run to the end of the file.
    WHEN contains(coalesce({% for position in range(width - 1, -1, -1) %}c{{ position }}, {% endfor %}''), chr(10))
        THEN error('quoted new lines')
    {% endif %}
    -- a line of spaces
    WHEN c1 IS NULL THEN NOT regexp_full_match(c0, '[\s\x1a]*')
    {% if layout.header %}
    -- the header again, where files were joined
    WHEN {% for cell in layout.header[:8] %}c{{ loop.index0 }} = {{ cell }}{% if not loop.last %} AND {% endif %}{% endfor %} THEN FALSE
    {% endif %}
    ELSE TRUE
END
{% endif %}
