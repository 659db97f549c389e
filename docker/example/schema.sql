CREATE TABLE IF NOT EXISTS app.visits (time DateTime DEFAULT now(), page String) ENGINE = MergeTree ORDER BY time;
