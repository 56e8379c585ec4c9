penguins:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: warehouse.duckdb
    postgres:
      type: postgres
      host: "{{ env_var('PGHOST', 'localhost') }}"
      port: 5432
      user: "{{ env_var('PGUSER', 'analyst') }}"
      password: "{{ env_var('PGPASSWORD', '') }}"
      dbname: "{{ env_var('PGDATABASE', 'shop') }}"
      schema: dbt_penguins
