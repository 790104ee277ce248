"""The equations x = gain + A x: their structure, the methods that solve them, and the domains to solve in."""
