"""The engine for tables that stay in DuckDB, Spark or a database."""
