SELECT * FROM "customers" LIMIT 0;

-- features/classes
SELECT 0, label, sign, count(*), sum(w)
FROM (
    SELECT sqlclf_label AS label
      , 1.0e0 AS w, 1 AS sign
    FROM (SELECT *, trim(BOTH ' ' FROM CAST("churn" AS TEXT) COLLATE "C") AS "sqlclf_label"
        FROM (SELECT "plan", "visits", "churn"
            FROM "customers" AS sqlclf_input) AS sqlclf_input) AS source
) AS labelled
GROUP BY label, sign
LIMIT 3006;

-- features/profile
WITH sample AS (
    SELECT * FROM (SELECT sqlclf_label AS label, CAST(enum_code(TRY_CAST(sqlclf_label AS ENUM('no', 'yes'))) AS INTEGER) AS y, 1.0e0 AS w
          , CAST("plan" AS TEXT) COLLATE "C" AS f0  -- plan
          , CAST("visits" AS DOUBLE) AS f1  -- visits
        FROM (SELECT *, trim(BOTH ' ' FROM CAST("churn" AS TEXT) COLLATE "C") AS "sqlclf_label"
            FROM (SELECT "plan", "visits", "churn"
                FROM "customers" AS sqlclf_input) AS sqlclf_input) AS source) AS examples LIMIT 4000
)
SELECT feature, sum(n), sum(CASE WHEN "value" IS NOT NULL THEN n ELSE 0 END), count(CASE WHEN "value" IS NOT NULL THEN 1 END)
  , min("value"), max("value"), count(CASE WHEN "value" <> floor("value") THEN 1 END), 0, 0
FROM (
    SELECT feature, CASE WHEN abs("cell") > 1.7976931348623157e+308 THEN NULL ELSE "cell" END AS "value", count(*) AS n
    FROM (SELECT unnest(ARRAY[1]) AS feature, unnest(ARRAY[f1]) AS cell FROM sample) AS cells
    GROUP BY 1, 2
) AS distinct_values
GROUP BY feature
UNION ALL
SELECT feature, sum(n), sum(CASE WHEN "value" <> '' THEN n ELSE 0 END), count(CASE WHEN "value" <> '' THEN 1 END)
  , 0.0e0, 0.0e0, 0
  , sum(CASE WHEN regexp_matches("value", '^-?(0|[1-9][0-9]*)([.][0-9]+)?$') THEN n ELSE 0 END)
  , sum(CASE WHEN length("value") - length(replace("value", ' ', '')) >= 5 THEN n ELSE 0 END)
FROM (
    SELECT feature, trim(BOTH ' ' FROM CAST("cell" AS TEXT) COLLATE "C") AS "value", count(*) AS n
    FROM (SELECT unnest(ARRAY[0]) AS feature, unnest(ARRAY[f0]) AS cell FROM sample) AS cells
    GROUP BY 1, 2
) AS distinct_values
GROUP BY feature;

-- features/tally
SELECT 0, label
  , CASE WHEN grouping(f0) = 0 THEN 0 END
  , coalesce(f0, CAST(NULL AS TEXT))
  , coalesce(CAST(NULL AS DOUBLE))
  , count(*), count(*)
FROM (SELECT sqlclf_label AS label, 1.0e0 AS w
      , CAST("plan" AS TEXT) COLLATE "C" AS f0  -- plan
    FROM (SELECT *, trim(BOTH ' ' FROM CAST("churn" AS TEXT) COLLATE "C") AS "sqlclf_label"
        FROM (SELECT "plan", "visits", "churn"
            FROM "customers" AS sqlclf_input) AS sqlclf_input) AS source) AS examples
GROUP BY GROUPING SETS ((label, f0))
LIMIT 2000000;

-- features/moments
SELECT 0, label
  , count(z1), sum(z1), sum(z1 * z1)
FROM (
    SELECT label, w
      , (f1 - 7.0e0) AS z1
    FROM (SELECT sqlclf_label AS label, 1.0e0 AS w
          , CAST("visits" AS DOUBLE) AS f1  -- visits
        FROM (SELECT *, trim(BOTH ' ' FROM CAST("churn" AS TEXT) COLLATE "C") AS "sqlclf_label"
            FROM (SELECT "plan", "visits", "churn"
                FROM "customers" AS sqlclf_input) AS sqlclf_input) AS source) AS examples
) AS centred
GROUP BY label;

-- nb/ratios
SELECT feature, code, class_id, weight
  , weight / nullif(class_weight, 0) AS ratio
  , coalesce((weight + 1.0e0) / nullif(class_weight + 1.0e0 * distinct_values, 0), 1.0e0 / distinct_values) AS smoothed
FROM (
    SELECT *, sum(weight) OVER of_class AS class_weight, count(*) OVER of_class AS distinct_values
    FROM (SELECT CAST(c0 AS BIGINT) AS "feature", CAST(c1 AS BIGINT) AS "code", CAST(c2 AS BIGINT) AS "class_id", CAST(c3 AS DOUBLE) AS "weight"
        FROM (VALUES
              (0, 0, 0, 1.0e0),
              (0, 0, 1, 2.0e0),
              (0, 1, 0, 1.0e0),
              (0, 1, 1, 0.0e0)
        ) AS given (c0, c1, c2, c3)) AS counts
    WINDOW of_class AS (PARTITION BY feature, class_id)
) AS totals;

-- sqlclf model unsaved (nb), predicting churn, for duckdb
WITH input AS (
    SELECT sqlclf_input AS sqlclf_row
      , "plan"
      , "visits"
    FROM "leads" AS sqlclf_input
      -- Removes no row. It fails as ambiguous if the input already has a column named like a new one.
    WHERE NOT EXISTS (
        SELECT "prediction", "confidence", "p_yes"
        FROM "leads" AS input_has_this_column_already
          CROSS JOIN (VALUES (0, 0, 0)) AS added_by_sqlclf ("prediction", "confidence", "p_yes")
        WHERE FALSE
    )
), features AS (
    SELECT sqlclf_row
      , trim(BOTH ' ' FROM CAST("plan" AS TEXT) COLLATE "C") AS f0  -- plan
      , CASE WHEN isfinite(CAST("visits" AS DOUBLE) * 1.498077612385263e+207) THEN CAST("visits" AS DOUBLE) END AS f1  -- visits
    FROM input AS source
), scores AS (
    SELECT sqlclf_row
      , (-0.6931471805599453e0) + (coalesce((CAST('[-0.6931471805599453,-0.6931471805599453]' AS DOUBLE[]))[c0 + 1], 0)) AS s0  -- no
      , (-0.6931471805599453e0) + (coalesce((CAST('[-0.2876820724517809,-1.3862943611198906]' AS DOUBLE[]))[c0 + 1], 0)
            + coalesce(((-0.375e0) * (f1 - 3.0e0) + (-1.75e0)) * (f1 - 3.0e0) + 6.818147180559945e0, 0)) AS s1  -- yes
    FROM (
        SELECT *
          , CAST(enum_code(TRY_CAST(f0 AS ENUM('basic', 'pro'))) AS INTEGER) AS c0
        FROM features
    ) AS coded
)
, ranked AS (
    SELECT *, greatest(s0, s1) AS best FROM scores
), relative AS (
    SELECT sqlclf_row
      , CASE WHEN s0 = best THEN 0 WHEN s1 = best THEN 1 END AS choice
      , s1 - s0 AS log_odds
      , CASE WHEN s0 - best > (-600) THEN exp(s0 - best) ELSE 0.0e0 END AS e0
      , CASE WHEN s1 - best > (-600) THEN exp(s1 - best) ELSE 0.0e0 END AS e1
    FROM ranked
), likeliest AS (
    SELECT sqlclf_row, choice, 1 / total AS confidence, log_odds
      , e0 / total AS p0
      , e1 / total AS p1
    FROM (SELECT *, (e0
          + e1) AS total FROM relative ) AS summed
), decided AS (
    SELECT * FROM likeliest
)
SELECT
  sqlclf_row.*,
  (ARRAY['no', 'yes'])[choice + 1] AS "prediction",
  confidence AS "confidence",
  p1 AS "p_yes"
FROM decided;

