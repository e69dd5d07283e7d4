"""What an audit found: tables, their intervals, comparisons and the report."""
