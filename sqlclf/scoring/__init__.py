"""From a fitted model to the query that scores rows. Every route builds its query here, so all give one answer."""
