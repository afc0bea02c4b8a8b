"""Tables with a row for each step: delimited text, spreadsheets and Parquet."""
