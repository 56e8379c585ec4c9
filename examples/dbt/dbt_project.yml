name: penguins
profile: penguins
flags:
  send_anonymous_usage_stats: false
models:
  penguins:
    +materialized: table
