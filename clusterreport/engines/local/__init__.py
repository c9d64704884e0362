"""The engine for sources that Polars scans."""
