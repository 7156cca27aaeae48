"""Pages of one HTML file that need no network: the report and the coding page. `web` holds their sources."""
